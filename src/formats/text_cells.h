// The records and cells of delimited text, quoted as RFC 4180 has it, and the numbers in them.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "formats/row_sink.h"

namespace helmholtz {

// A blank as the separator stands for any run of blanks and tabs.
struct Delimiters {
  char separator = ',';
  char line_end = '\n';
};

// LF, which also serves for CR LF, unless the first line of `text` ends in a CR alone.
char find_line_end(std::string_view text);

// Where the record that starts `text` ends: at the first line end outside a quoted cell, or at npos
// if `text` ends before it. A quote opens a cell only at its start, so 5" is plain text.
size_t find_record_end(std::string_view text, Delimiters delimiters);

// The cells come without their outer quotes and blanks. False if a quote is left open, or if a cell
// with a line break goes on after its closing quote.
bool split_cells(std::string_view record, char separator, std::vector<std::string_view>& cells);

// Also TRUE and FALSE. Nothing for anything else, or for a value that is not finite.
std::optional<double> cell_value(std::string_view cell, bool decimal_comma);
std::optional<double> value_with_point_or_comma(std::string_view cell);

TextCell typed_cell(std::string_view text);  // with a decimal point

// A float stands for the shortest decimal that gives it, so that 0.1f is the 0.1 of a text file.
double as_typed(float number);
inline double as_typed(double number) { return number; }

// The cell as CSV has it: quoted if need be, and behind an apostrophe if a spreadsheet would run
// it.
std::string quoted_cell(std::string_view text, char separator);
std::string inert_cell(std::string_view text);
std::string_view without_apostrophe(std::string_view cell);  // undoes `inert_cell`

bool is_missing(std::string_view cell);  // empty, NA, NaN, #DIV/0! and the like

bool is_blank(std::string_view record);  // nothing but blanks and separators

// A line that starts with # is a comment, unless it is also a whole row of the table.
enum class Hash {
  absent,
  comment,
  row,     // as in "#3 call back,0,1"
  either,  // as in "# call back,0,1"
};
bool starts_with_hash(std::string_view record);
Hash classify_hash(std::string_view record, char separator, size_t cells_in_a_row,
                   bool among_words);

}  // namespace helmholtz
