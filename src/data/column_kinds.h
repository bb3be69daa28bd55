// What kind of column some cells are, if a model can take them at all.
#pragma once

#include "data/cell_table.h"

namespace helmholtz {

// A column's distinct cells, each with the number of chosen rows that have it.
struct Census {
  std::vector<std::pair<double, size_t>> numbers;  // rising
  std::map<std::string, size_t, std::less<>> words;
  std::map<double, std::string> spellings;
  size_t gaps = 0;
  size_t known = 0;
  bool is_of_pixel = false;  // whose every grey level is possible

  // It lists the cells of all `rows`, and counts those that are `chosen`, or all if that is empty.
  Census(const CellColumn& column, size_t rows, const std::vector<bool>& chosen = {});

  size_t distinct() const { return numbers.size() + words.size(); }
  bool is_whole() const;
  bool is_bits() const;
};

// Whole numbers that span no more than this are levels each.
constexpr double kWidestCount = 1024;

// Sets the column's kind, unless it was asked for, or else says why it is left out. It refuses a
// column that could be meant in two ways, or that cannot be what was asked for.
std::optional<std::string> settle_kind(CellColumn& column, const Census& census, size_t rows,
                                       std::string_view name);

bool is_name_of_ids(std::string_view name);

}  // namespace helmholtz
