#include "formats/text_layout.h"

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "core/error.h"
#include "core/numbers.h"
#include "core/text.h"

namespace helmholtz {
namespace {

using TextCells = std::vector<std::string_view>;

struct Sample {
  char separator;
  std::vector<TextCells> rows;

  bool is_number(std::string_view cell) const { return value(cell).has_value(); }
  std::optional<double> value(std::string_view cell) const {
    const auto plain = cell_value(cell, false);
    return plain ? plain : cell_value(cell, true);
  }
};

// The separator is the one that cuts out the most numbers. "0,5;1,5" gives two either way, and then
// the one that leaves less that is no number wins.
Sample cut_best(const std::vector<std::string>& lines) {
  Sample best{};
  std::pair<ptrdiff_t, ptrdiff_t> best_score{-1, 0};
  for (const char separator : {'\t', ';', ',', '|', ' '}) {
    Sample sample{separator, std::vector<TextCells>(lines.size())};
    std::pair<ptrdiff_t, ptrdiff_t> score;
    for (size_t r = 0; r < lines.size(); ++r) {
      split_cells(lines[r], separator, sample.rows[r]);
      for (const std::string_view cell : sample.rows[r]) {
        if (!cell.empty()) ++(sample.is_number(cell) ? score.first : score.second);
      }
    }
    score.second = -score.second;
    if (score > best_score) {
      best_score = score;
      best = std::move(sample);
    }
  }
  return best;
}

// Of the rows that hold numbers, and the earliest of widths that are equally common.
size_t commonest_width(const Sample& sample) {
  std::map<size_t, size_t> counts;
  size_t commonest = 0;
  for (const TextCells& row : sample.rows) {
    if (std::ranges::none_of(row, [&](auto cell) { return sample.is_number(cell); })) continue;
    const size_t count = ++counts[row.size()];
    if (commonest == 0 || count > counts[commonest]) commonest = row.size();
  }
  if (commonest == 0)
    refuse("there is no row of numbers in its first {}", counted(sample.rows.size(), "line"));
  return commonest;
}

bool is_consecutive(const std::vector<double>& values) {
  return values.size() > 1 && std::ranges::adjacent_find(values, [](double a, double b) {
                                return b != a + 1;
                              }) == values.end();
}

// 0, 1, 2 or 1, 2, 3 and so on.
bool counts_up(const std::vector<double>& values) {
  return is_consecutive(values) && (values[0] == 0 || values[0] == 1);
}

// A row with a bad or missing value is data, to be refused, and never a title to be passed over.
bool is_data(const Sample& sample, size_t row, size_t columns, bool header_seen) {
  const TextCells& cells = sample.rows[row];
  std::vector<double> numbers;
  size_t missing = 0;
  size_t words = 0;
  for (const std::string_view cell : cells) {
    if (const auto value = sample.value(cell)) {
      numbers.push_back(*value);
    } else if (!cell.empty()) {
      ++(is_missing(cell) ? missing : words);
    }
  }
  // As pandas numbers its columns, or years beside a heading.
  const bool whole =
      std::ranges::none_of(cells, [](auto cell) { return cell.find('.') != cell.npos; });
  const bool numbered =
      counts_up(numbers) && (numbers.size() > 2 || (row == 0 && cells[0].empty()));
  const bool years = is_consecutive(numbers) && numbers[0] > 1 && words > 0;
  if (!header_seen && whole && (numbered || years)) return false;
  const bool full = cells.size() == columns && (sample.separator != ' ' || header_seen);
  return full ? !numbers.empty() || missing > words : numbers.size() + missing > words;
}

bool column_is_empty(const Sample& sample, size_t first_row, size_t column) {
  return std::all_of(
      sample.rows.begin() + ptrdiff_t(first_row), sample.rows.end(),
      [&](const TextCells& row) { return column >= row.size() || row[column].empty(); });
}

// pandas leaves the index unnamed. Without that sign, only a long count gives an index away.
bool is_index(const Sample& sample, const TextLayout& layout) {
  static const std::set<std::string> kNames{"", "unnamed: 0"};
  if (layout.columns < 2) return false;
  if (!layout.names.empty() && kNames.contains(lower_case(layout.names[0]))) return true;
  std::vector<double> values;
  for (size_t r = layout.first_row; r < sample.rows.size(); ++r) {
    const TextCells& row = sample.rows[r];
    values.push_back(layout.first_column < row.size()
                         ? sample.value(row[layout.first_column]).value_or(-1)
                         : -1);
  }
  return values.size() >= 10 && counts_up(values);
}

// Such as #N/A and #DIV/0!
bool is_spreadsheet_error(std::string_view cell) {
  return cell == "#N/A" ||
         (cell.size() > 3 && cell.starts_with('#') && (cell.ends_with('!') || cell.ends_with('?')));
}

// 1,234 could be either, so one cell that could not be thousands has to settle it.
bool has_decimal_commas(const Sample& sample, size_t first_row) {
  std::string_view doubtful;
  for (const TextCells& row : std::span(sample.rows).subspan(first_row)) {
    for (const std::string_view cell : row) {
      if (cell_value(cell, false) || !cell_value(cell, true)) continue;
      const size_t first = cell.find_first_not_of("+-");
      const size_t comma = cell.find(',');
      if (cell.size() - comma != 4 || comma - first > 3 || cell[first] == '0') return true;
      doubtful = cell;
    }
  }
  if (!doubtful.empty())
    refuse("'{}' is ambiguous: save the file with decimal points, and without thousands separators",
           doubtful);
  return false;
}

}  // namespace

void split_cells(std::string_view line, char separator, TextCells& cells) {
  cells.clear();
  if (separator == ' ') line = trim(line);
  const auto separates = [&](char c) { return c == separator || (separator == ' ' && c == '\t'); };
  for (size_t start = 0, end = 0; end <= line.size(); start = ++end) {
    for (bool quoted = false; end < line.size() && (quoted || !separates(line[end])); ++end) {
      quoted ^= line[end] == '"';
    }
    if (separator == ' ' && end == start) continue;
    cells.push_back(trim(unquote(trim(line.substr(start, end - start)))));
  }
}

std::optional<double> cell_value(std::string_view cell, bool decimal_comma) {
  if (decimal_comma) {
    if (cell.find('.') != std::string_view::npos) return std::nullopt;
    return cell_value(replace_all(std::string(cell), ",", "."), false);
  }
  if (const auto number = to_number(cell)) return number;
  if (constexpr std::string_view kMinus = "\u2212"; cell.starts_with(kMinus)) {
    return to_number("-" + std::string(cell.substr(kMinus.size())));
  }
  const std::string word = lower_case(cell);
  if (word != "true" && word != "false") return std::nullopt;
  return word == "true" ? 1 : 0;
}

bool is_missing(std::string_view cell) {
  static const std::set<std::string> kWords{"",     "na",   "n/a", "<na>", "nan", "-nan",
                                            "null", "none", "?",   "inf",  "-inf"};
  return kWords.contains(lower_case(cell)) || is_spreadsheet_error(cell);
}

bool is_blank(std::string_view line) {
  const size_t first = line.find_first_not_of(" \t,;|\"\x1A");
  if (first == std::string_view::npos) return true;
  // '#7,0,1' is a row, with a label or a spreadsheet's error in its first cell.
  const std::string_view first_cell =
      line.substr(first, line.find_first_of(" \t,;|\"", first) - first);
  const bool row = first_cell.size() > 1 &&
                   line.find_first_of("\t,;") == first + first_cell.size() &&
                   std::isdigit(static_cast<unsigned char>(line.back())) != 0;
  return line[first] == '#' && !row && !is_spreadsheet_error(first_cell);
}

TextLayout infer_layout(const std::vector<std::string>& lines) {
  const Sample sample = cut_best(lines);
  TextLayout layout{.separator = sample.separator, .columns = commonest_width(sample)};
  bool header_seen = false;
  while (layout.first_row + 1 < lines.size() &&
         !is_data(sample, layout.first_row, layout.columns, header_seen)) {
    const TextCells& cells = sample.rows[layout.first_row++];
    // Between blanks, a title can have as many words as there are columns.
    header_seen = sample.separator != ' ' && cells.size() == layout.columns &&
                  std::ranges::count(cells, "") <= 1;
  }
  if (layout.first_row > 0) {
    const TextCells& header = sample.rows[layout.first_row - 1];
    const bool unnamed_index = header.size() + 1 == layout.columns && header.size() > 1 &&
                               lines[layout.first_row - 1].starts_with('"') &&
                               lines[layout.first_row].starts_with('"');  // as R writes it
    if (unnamed_index) layout.names.emplace_back();
    if (unnamed_index || header.size() == layout.columns) {
      layout.names.insert(layout.names.end(), header.begin(), header.end());
    }
  }
  // A title in a spreadsheet's first cell is padded to the table's width, and names nothing.
  if (std::ranges::count(layout.names, "") * 2 > ptrdiff_t(layout.columns)) layout.names.clear();

  const auto unused = [&](size_t column) {
    return layout.columns > 1 &&
           column_is_empty(sample, layout.first_row, layout.first_column + column) &&
           (layout.names.empty() || layout.names[column].empty());
  };
  const auto skip_first_column = [&] {
    ++layout.first_column;
    --layout.columns;
    if (!layout.names.empty()) layout.names.erase(layout.names.begin());
  };
  while (unused(layout.columns - 1)) --layout.columns;
  while (unused(0)) skip_first_column();
  if (is_index(sample, layout)) skip_first_column();
  if (!layout.names.empty()) layout.names.resize(layout.columns);
  // A header of numbers would clash with the numbers that --drop-columns counts by.
  for (std::string& name : layout.names) {
    if (sample.is_number(name)) name.clear();
  }

  layout.decimal_comma = has_decimal_commas(sample, layout.first_row);
  return layout;
}

}  // namespace helmholtz
