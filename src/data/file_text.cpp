#include "data/file_text.h"

#include <cmath>

#include "core/error.h"

namespace helmholtz {

std::vector<std::string_view> FileText::Cursor::next_row(size_t columns) {
  std::vector<std::string_view> row(columns);
  for (std::string_view& cell : row) {
    cell = rest_.substr(0, rest_.find('\0'));
    rest_.remove_prefix(cell.size() + 1);
  }
  return row;
}

void TextKeeper::add_numbers(const auto& rows, const char* place, size_t number) {
  next_.add(rows, place, number);
  for (const auto value : rows) text_.add(std::isnan(value) ? "" : fmt::format("{}", value));
}

void TextKeeper::add(std::span<const uint8_t> rows, const char* place, size_t number) {
  add_numbers(rows, place, number);
}
void TextKeeper::add(std::span<const float> rows, const char* place, size_t number) {
  add_numbers(rows, place, number);
}
void TextKeeper::add(std::span<const double> rows, const char* place, size_t number) {
  add_numbers(rows, place, number);
}

void TextKeeper::add(std::span<const TextCell> row, size_t line) {
  next_.add(row, line);
  for (const TextCell& cell : row) {
    if (cell.text.find('\0') != std::string_view::npos)
      refuse("line {} has a zero byte in it", line);
    text_.add(cell.text);
  }
}

}  // namespace helmholtz
