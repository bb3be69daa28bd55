// Where the readers of data files hand their rows.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace helmholtz {

// What a file's first row is. A numbered header is 0, 1, 2 or 1, 2, 3, and so names nothing.
enum class Header { none, numbered, named };

// What a reader knows of a file before its first row of data.
struct FileHead {
  std::vector<size_t> shape;  // of one row: its columns, or the axes of an image
  size_t rows = 0;            // 0 for text, which does not say
  Header header = Header::none;
  std::vector<std::string> names;    // one for each column of a named header, and otherwise none
  bool unnamed_index = false;        // the header leaves the first column blank, as pandas does
  std::vector<double> first_column;  // in the first rows of a text file; NaN for words

  std::vector<std::string> header_cells = {};  // as they stand, also if the header is numbered
  std::vector<bool> nominal =
      {};  // the columns that the file declares to be categories, if it does
  char separator = ',';
  bool decimal_comma = false;
};

// What settles whether a text file has a header, where its rows alone do not.
struct HeaderRule {
  std::optional<bool> given;  // by --header
  // For a first row such as 1, 2, 3 that is like the rows below it.
  std::optional<bool> counting_row_is_header;
  bool odd_row_is_data = false;    // for a first row with numbers that is unlike them
  std::vector<std::string> names;  // a first row that has only these is a header
};

// A cell as it was written, less its quotes.
struct TextCell {
  std::string_view text;
  double number;          // NaN if it is none
  bool is_label = false;  // by the file's own word, however much it looks like a gap
};

// Refuses what it cannot take by throwing InputError.
class RowSink {
 public:
  virtual ~RowSink() = default;

  virtual HeaderRule header_rule() const = 0;

  // Comes first, and says of each column whether its values are wanted.
  virtual std::vector<bool> begin(const FileHead& head) = 0;

  // These take whole rows, one after another. `place` is "line" or "row", and `number` that of the
  // first. Columns that are not wanted may hold anything.
  virtual void add(std::span<const uint8_t> rows, const char* place, size_t number) = 0;
  virtual void add(std::span<const float> rows, const char* place, size_t number) = 0;
  virtual void add(std::span<const double> rows, const char* place, size_t number) = 0;

  // One row of a text file, unless it is all plain numbers and the sink does not want their
  // spelling.
  virtual void add(std::span<const TextCell> row, size_t line) = 0;
  virtual bool wants_spelling() const = 0;

  // Whether a line of nothing but separators is a row wherever it stands, as it is to pandas.
  virtual bool wants_every_row() const { return false; }

  // Tells of lines that were not data, as in "2 comments".
  virtual void passed_over(const std::string& what) = 0;
};

}  // namespace helmholtz
