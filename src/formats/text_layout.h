// How a table sits in a text file, as people and their programs save one.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "formats/row_sink.h"
#include "formats/text_cells.h"

namespace helmholtz {

struct TextLayout {
  Delimiters delimiters;
  bool decimal_comma = false;
  size_t first_line = 1;  // of the data, from 1; titles and the header come before it
  size_t titles = 0;      // lines
  size_t first_cell = 0;  // past empty columns on the left
  size_t cells = 0;       // in a row, with the empty columns on either side
  bool has_empty_cells = false;
  bool has_words = false;  // past the first column, or in all
  FileHead head;
  std::map<size_t, std::string> glued;  // columns whose cells are strings of digits, with the first
};

// From the first records of `text`, which is the whole file if it is `complete`. Nothing if that
// holds only blank lines and comments. It refuses a layout that could be read in two ways.
std::optional<TextLayout> infer_layout(std::string_view text, bool complete,
                                       const HeaderRule& rule);

}  // namespace helmholtz
