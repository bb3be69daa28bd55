// How a table of numbers sits in a text file, as people and their programs save one.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace helmholtz {

// A blank as the separator stands for any run of blanks and tabs.
void split_cells(std::string_view line, char separator, std::vector<std::string_view>& cells);

// Also TRUE and FALSE. Nothing for anything else, or for a value that is not finite.
std::optional<double> cell_value(std::string_view cell, bool decimal_comma);

bool is_missing(std::string_view cell);  // empty, NA, NaN and the like

// A comment, or nothing but blanks and separators.
bool is_blank(std::string_view line);

struct TextLayout {
  char separator = ',';
  bool decimal_comma = false;
  size_t first_row = 0;     // among the lines given; titles and the header come before it
  size_t first_column = 0;  // past an index, or empty columns on the left
  size_t columns = 0;       // of data; any after them must be empty
  std::vector<std::string> names;
};

// From the first lines that are not blank.
TextLayout infer_layout(const std::vector<std::string>& lines);

}  // namespace helmholtz
