#include "data/cell_file.h"

#include <cstring>
#include <fstream>

#include "core/error.h"
#include "core/figures.h"
#include "core/limits.h"
#include "core/text.h"
#include "formats/text_cells.h"

namespace helmholtz {
namespace {

bool is_text_table(const fs::path& path) {
  const std::string format = lower_case(path.extension().string());
  return format == ".csv" || format == ".tsv" || format == ".txt";
}

std::string line_of(const std::vector<std::string>& cells, char separator) {
  std::string line;
  for (const std::string& cell : cells) (line += quoted_cell(cell, separator)) += separator;
  line.back() = '\n';
  return line == "\n" ? "NA\n" : line;  // a blank line is no row
}

}  // namespace

void check_cell_format(const fs::path& path) {
  if (!is_text_table(path)) check_array_format(path);
}

std::string text_of(const OwnedCell& cell, bool decimal_comma) {
  if (!cell.text.empty() || std::isnan(cell.number)) return inert_cell(cell.text);
  const std::string text = fmt::format("{}", cell.number);
  return decimal_comma ? replace_all(text, ".", ",") : text;
}

std::vector<std::string> texts_of(const CellRow& row, bool decimal_comma) {
  std::vector<std::string> texts(row.size());
  std::ranges::transform(row, texts.begin(),
                         [&](const OwnedCell& cell) { return text_of(cell, decimal_comma); });
  return texts;
}

void write_cells(const fs::path& path, const CellPlan& plan,
                 const std::function<std::vector<std::string>()>& next_row) {
  const ArrayPlan& array = plan.array;
  if (is_text_table(path)) {
    const char separator =
        path.extension() == ".tsv" ? '\t' : (plan.separator == ' ' ? ',' : plan.separator);
    return replace_file(path, [&](const fs::path& temporary) {
      std::ofstream file(temporary, std::ios::binary);
      std::vector<std::string> names(array.names.size());
      std::ranges::transform(array.names, names.begin(), inert_cell);
      if (!names.empty()) file << line_of(names, separator);
      for (size_t r = 0; r < array.rows && file; ++r) file << line_of(next_row(), separator);
      file.close();
      if (!file) fail("{}", std::strerror(errno));
    });
  }
  require_memory(20 * double(array.rows) * double(array.width),
                 "an array of this size (.csv needs none)");
  std::vector<double> values;
  for (size_t r = 0; r < array.rows; ++r) {
    for (const std::string& cell : next_row()) {
      const auto number = cell_value(cell, plan.decimal_comma);
      if (!number && !is_missing(cell))
        refuse("--out {}: an array cannot hold '{}'; write a .csv file", path.string(),
               excerpt(without_apostrophe(cell)));
      values.push_back(number.value_or(kNotANumber));
    }
  }
  write_doubles(path, array, values);
}

}  // namespace helmholtz
