#include "formats/text_layout.h"

#include <algorithm>
#include <set>
#include <span>

#include "core/error.h"
#include "core/figures.h"
#include "core/text.h"
#include "formats/first_row.h"
#include "formats/text_sample.h"

namespace helmholtz {
namespace {

// A header may start with #, as in "#id,x,y", if it has the table's width.
void erase_comments(Sample& sample, size_t width, bool all_words) {
  for (size_t r = sample.rows.size(); r-- > 0;) {
    const TextRow& row = sample.rows[r];
    const bool heads = r == 0 && width > 1 && row.size() == width && !row[0].starts_with("# ") &&
                       sample.delimiters.separator != ' ';
    const Hash hash =
        classify_hash(sample.records[r], sample.delimiters.separator, width, all_words);
    if (hash == Hash::either || (hash == Hash::comment && !heads)) sample.erase(r);
  }
}

// A row with a bad or missing value is data, to be refused, and never a title to be passed over.
bool could_be_data(const Sample& sample, const TextRow& row, size_t width) {
  const auto numbers = std::ranges::count_if(row, is_number);
  const auto missing = std::ranges::count_if(row, is_missing) - std::ranges::count(row, "");
  const auto words = ptrdiff_t(row.size()) - numbers - std::ranges::count_if(row, is_missing);
  if (row.size() != width) return numbers + missing > words;
  // Between blanks, a title can have as many words as there are columns, and a year among them.
  if (sample.delimiters.separator == ' ' &&
      !std::ranges::equal(row, sample.rows.back(), {}, is_number, is_number)) {
    return numbers + missing > words;
  }
  return numbers > 0 || missing > words;
}

// The names in the sample's row `header`, one for each cell of a row of data, or none.
TextRow names_in(const Sample& sample, size_t header, size_t width) {
  TextRow names = sample.rows[header];
  const bool omits_index = names.size() + 1 == width && names.size() > 1 &&
                           sample.records[header].starts_with('"') &&
                           header + 1 < sample.rows.size() &&
                           sample.records[header + 1].starts_with('"');  // as R writes it
  if (omits_index) names.insert(names.begin(), "");
  while (names.size() > width && names.back().empty()) names.pop_back();
  if (names.size() + 1 == width && sample.rows.back().back().empty()) names.emplace_back();
  // A title in a spreadsheet's first cell is padded to the table's width, and names nothing.
  const auto blanks = size_t(std::ranges::count(names, ""));
  return names.size() == width && (2 * blanks <= width || blanks + 1 < width) ? names : TextRow();
}

// Whether a row above the first that has numbers is data too, whose numbers are missing. Then it
// has words only in columns of words, and has several, or one that recurs, or stands under a
// header.
bool is_row_without_numbers(const Sample& sample, size_t row, size_t width) {
  const TextRow& cells = sample.rows[row];
  if (cells.size() != width || sample.delimiters.separator == ' ') return false;
  bool recurs = false;
  for (size_t c = 0; c < width; ++c) {
    if (is_missing(cells[c])) continue;
    const auto below = column_of(std::span(sample.rows).subspan(row + 1), c);
    if (2 * size_t(std::ranges::count_if(below, is_number)) > below.size()) return false;
    recurs = recurs || std::ranges::count(below, cells[c]) > 0;
  }
  recurs = recurs || std::ranges::count_if(cells, is_missing) + 1 < ptrdiff_t(width);
  for (size_t above = 0; above < row; ++above)
    recurs = recurs || !names_in(sample, above, width).empty();
  return recurs;
}

size_t find_first_row_of_words(const Sample& sample, size_t width, const HeaderRule& rule) {
  const std::vector<TextRow>& rows = sample.rows;
  const auto is_title = [&](const TextRow& row) {
    return row.size() < width || (width > 2 && size_t(std::ranges::count(row, "")) + 1 == width);
  };
  size_t first = 0;
  while (first + 1 < rows.size() && is_title(rows[first]) && names_in(sample, first, width).empty())
    ++first;
  return is_header_of_words(rows[first], sample.lines[first], std::span(rows).subspan(first + 1),
                            rule)
             ? first + 1
             : first;
}

// The first row of data. The one before it, if any, is the header or a title.
size_t find_first_row(const Sample& sample, size_t width, HeaderRule rule) {
  const std::vector<TextRow>& rows = sample.rows;
  size_t first = 0;
  while (first + 1 < rows.size() && !could_be_data(sample, rows[first], width)) ++first;
  while (first > 0 && is_row_without_numbers(sample, first - 1, width)) --first;
  if (first > 0 && !names_in(sample, first - 1, width).empty()) {
    if (rule.given == false) return first - 1;
    if (sample.delimiters.separator != ' ') return first;
    rule = {.counting_row_is_header = false, .odd_row_is_data = true};  // it may be only a title
  }
  if (rows[first].size() != width && rule.given != true) return first;  // to be refused as ragged
  const bool heads =
      is_header(rows[first], sample.lines[first], std::span(rows).subspan(first + 1), rule);
  return heads ? first + 1 : first;
}

// Of the rows that head the data, such as one of names and one of units, that with the most names.
TextRow find_names(const Sample& sample, size_t first_row, size_t width) {
  const auto count_names = [](const TextRow& row) {
    std::set<std::string_view> names(row.begin(), row.end());
    std::erase_if(names,
                  [](auto name) { return name.empty() || name[0] == '(' || name[0] == '['; });
    return names.size();
  };
  TextRow best;
  for (size_t row = first_row; row-- > 0;) {
    const TextRow names = names_in(sample, row, width);
    if (names.empty()) break;
    if (count_names(names) >= count_names(best)) best = names;
    if (sample.delimiters.separator == ' ') break;  // a title may have as many words
  }
  return best;
}

// As genotypes are often saved: 0, 1, 2, and 9 for a missing one.
bool is_glued(const std::vector<std::string_view>& cells, bool only_column) {
  const size_t length = cells.empty() ? 0 : cells[0].size();
  const bool leading_zero =
      std::ranges::any_of(cells, [](auto cell) { return cell.starts_with('0'); });
  const char* digits = only_column && (leading_zero || length > 15) ? "0123456789" : "0129";
  const bool all_digits = std::ranges::all_of(cells, [&](std::string_view cell) {
    return cell.size() == length && cell.find_first_not_of(digits) == std::string_view::npos;
  });
  const bool varied =
      std::ranges::count(cells, cells.empty() ? "" : cells[0]) < ptrdiff_t(cells.size());
  return all_digits && (leading_zero ? length >= (only_column ? 2 : 3) : length >= 12 && varied);
}

// 1,234 could be either, so one cell that could not be thousands has to settle it.
bool has_decimal_commas(std::span<const TextRow> rows) {
  std::string_view doubtful;
  for (const TextRow& row : rows) {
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

std::optional<TextLayout> infer_layout(std::string_view text, bool complete,
                                       const HeaderRule& rule) {
  auto [sample, width, all_words] = sample_table(text, complete);
  if (all_words && std::ranges::all_of(sample.records, starts_with_hash)) return std::nullopt;
  erase_comments(sample, width, all_words);
  if (sample.rows.empty()) return std::nullopt;
  const size_t first = all_words ? find_first_row_of_words(sample, width, rule)
                                 : find_first_row(sample, width, rule);
  const std::span<const TextRow> data = std::span(sample.rows).subspan(first);
  const TextRow names = find_names(sample, first, width);

  TextLayout layout{.delimiters = sample.delimiters,
                    .decimal_comma = has_decimal_commas(data),
                    .first_line = first == 0 ? 1 : sample.lines[first - 1] + 1,
                    .titles = first - (names.empty() ? 0 : 1),
                    .cells = width};
  const auto is_unused = [&, width = width](size_t cell) {
    const std::vector<std::string_view> cells = column_of(data, cell);
    return layout.first_cell + 1 < width && (names.empty() || names[cell].empty()) &&
           std::ranges::count(cells, "") == ptrdiff_t(cells.size());
  };
  while (is_unused(layout.first_cell)) ++layout.first_cell;
  size_t end = width;
  while (end > layout.first_cell + 1 && is_unused(end - 1)) --end;

  const auto is_word = [](std::string_view cell) { return !is_number(cell) && !is_missing(cell); };
  layout.has_words = all_words || std::ranges::any_of(data, [&](const TextRow& row) {
                       return std::any_of(row.begin() + 1, row.end(), is_word);
                     });
  FileHead& head = layout.head;
  head.shape = {end - layout.first_cell};
  head.separator = layout.delimiters.separator;
  head.decimal_comma = layout.decimal_comma;
  if (!names.empty()) {
    const std::string first_name = lower_case(names[layout.first_cell]);
    head.unnamed_index = head.shape[0] > 1 && (first_name.empty() || first_name == "unnamed: 0");
    const bool numbered = numbers_its_columns(names) && std::ranges::all_of(names, [](auto name) {
                            return name.empty() || is_number(name);
                          });
    head.header = numbered ? Header::numbered : Header::named;
  }
  for (size_t cell = layout.first_cell; cell < end; ++cell) {
    if (!names.empty())
      head.header_cells.push_back(replace_all(std::string(names[cell]), "\"\"", "\""));
    if (head.header == Header::named)
      head.names.emplace_back(without_apostrophe(head.header_cells.back()));
    layout.has_empty_cells =
        layout.has_empty_cells || std::ranges::count(column_of(data, cell), "") > 0;
    if (is_glued(column_of(data, cell), head.shape[0] == 1))
      layout.glued[cell - layout.first_cell] = data[0][cell];
  }
  for (const std::string_view cell : column_of(data, layout.first_cell))
    head.first_column.push_back(value_with_point_or_comma(cell).value_or(kNotANumber));
  return layout;
}

}  // namespace helmholtz
