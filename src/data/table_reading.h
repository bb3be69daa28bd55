// What reading a file adds for a table of cells: its columns' titles, and what they are taken for.
#pragma once

#include "core/matrix.h"
#include "data/cell_table.h"
#include "data/schema.h"

namespace helmholtz {

// "column 'age'", or "column 3" if it has no name. `place` counts from 0.
std::string title_of_column(const FileHead& head, size_t place);

// Columns for these `places` of a file, with what the file and the user say of their kinds.
CellTable empty_table(const FileHead& head, const ColumnPlaces& places, const KindSettings& kinds,
                      bool has_index);

struct SettledTable {
  std::vector<std::string> left_out;  // as in "column 'name' (ids or free text)"
  bool is_bits = false;               // with no gap
};

// For a training file. Columns that no model can take leave the table, and are dropped in the
// schema.
SettledTable settle_table(CellTable& table, Schema& schema);

// Both refuse a last row that is the sum of those above, as spreadsheets have under a table.
void refuse_totals_in(const CellTable& table);
void refuse_totals_in(ConstView rows);

}  // namespace helmholtz
