// Rows of words and numbers as a text table or, if they are all numbers, as any array file.
#pragma once

#include "data/array_file.h"
#include "data/coding.h"

namespace helmholtz {

struct CellPlan {
  ArrayPlan array;  // its names are the header, if there are any
  char separator = ',';
  bool decimal_comma = false;
};

// A name that ends in .csv, .tsv or .txt, or as an array's does.
void check_cell_format(const fs::path& path);

// The text of a cell that a model gives, which no spreadsheet will run. A gap is empty.
std::string text_of(const OwnedCell& cell, bool decimal_comma = false);
std::vector<std::string> texts_of(const CellRow& row, bool decimal_comma = false);

// `next_row` is called once for each row. Its cells are written as they are, in quotes where
// needed.
void write_cells(const fs::path& path, const CellPlan& plan,
                 const std::function<std::vector<std::string>()>& next_row);

}  // namespace helmholtz
