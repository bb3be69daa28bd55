#include "formats/text_layout.h"

#include <algorithm>
#include <set>
#include <span>

#include "core/error.h"
#include "core/figures.h"
#include "core/text.h"
#include "formats/first_row.h"

namespace helmholtz {
namespace {

bool is_number(std::string_view cell) { return value_with_point_or_comma(cell).has_value(); }

// The first records that are not blank, cut by one separator.
struct Sample {
  Delimiters delimiters;
  std::vector<std::string_view> records;
  std::vector<TextRow> rows;
  std::vector<size_t> lines;

  Sample(std::string_view text, bool complete, Delimiters delimiters) : delimiters(delimiters) {
    size_t bytes = 0;
    size_t plain = 0;  // records that cannot be comments
    for (size_t line = 1; !text.empty() && plain < 40 && (bytes < 100'000 || plain < 4);) {
      const size_t end = find_record_end(text, delimiters);
      if (end == std::string_view::npos && !complete) break;
      const std::string_view record = text.substr(0, end);
      text.remove_prefix(std::min(text.size(), record.size() + 1));
      if (!is_blank(record)) {
        records.push_back(record);
        split_cells(record, delimiters.separator, rows.emplace_back());
        lines.push_back(line);
        bytes += record.size();
        plain += starts_with_hash(record) ? 0 : 1;
      }
      line += 1 + size_t(std::ranges::count(record, delimiters.line_end));
    }
  }

  // The rows that may have a say in the layout: no possible comment, unless there is nothing else.
  std::vector<const TextRow*> voters() const {
    std::vector<const TextRow*> found;
    for (const bool with_hashes : {false, true}) {
      for (size_t r = 0; r < rows.size(); ++r) {
        const bool may_be_row = !starts_with_hash(records[r]) ||
                                (with_hashes && rows[r][0] != "#" && !rows[r][0].starts_with("# "));
        if (may_be_row && (!with_hashes || starts_with_hash(records[r]))) found.push_back(&rows[r]);
      }
      if (std::ranges::any_of(found,
                              [](auto* row) { return std::ranges::any_of(*row, is_number); }))
        break;
    }
    return found;
  }

  void erase(size_t row) {
    records.erase(records.begin() + ptrdiff_t(row));
    rows.erase(rows.begin() + ptrdiff_t(row));
    lines.erase(lines.begin() + ptrdiff_t(row));
  }
};

// The separator is the one that cuts out the most numbers from rows of one width. "0,5;1,5" gives
// two either way, and then the one that leaves less that is no number wins.
struct Cut {
  Sample sample;
  size_t width = 0;  // the commonest among rows that hold numbers, and the earliest of equals
  std::pair<ptrdiff_t, ptrdiff_t> score = {0, 0};

  explicit Cut(Sample records) : sample(std::move(records)) {
    std::map<size_t, size_t> counts;
    for (const TextRow* row : sample.voters()) {
      if (std::ranges::none_of(*row, is_number)) continue;
      const size_t count = ++counts[row->size()];
      if (width == 0 || count > counts[width]) width = row->size();
    }
    for (const TextRow* row : sample.voters()) {
      const auto numbers = std::ranges::count_if(*row, is_number);
      if (row->size() == width) score.first += numbers;
      score.second -= ptrdiff_t(row->size()) - numbers - std::ranges::count(*row, "");
    }
  }
};

Cut cut_best(std::string_view text, bool complete) {
  const char line_end = find_line_end(text);
  std::vector<Cut> cuts;
  for (const char separator : {'\t', ';', ',', '|', ' '})
    cuts.emplace_back(Sample(text, complete, {separator, line_end}));
  return std::move(*std::ranges::max_element(cuts, {}, &Cut::score));
}

// A header may start with #, as in "#id,x,y", if it has the table's width.
void erase_comments(Sample& sample, size_t width) {
  for (size_t r = sample.rows.size(); r-- > 0;) {
    const TextRow& row = sample.rows[r];
    const bool heads = r == 0 && width > 1 && row.size() == width && !row[0].starts_with("# ") &&
                       sample.delimiters.separator != ' ';
    const Hash hash = classify_hash(sample.records[r], sample.delimiters.separator, width);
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

// The first row of data. The one before it, if any, is the header or a title.
size_t find_first_row(const Sample& sample, size_t width, HeaderRule rule) {
  const std::vector<TextRow>& rows = sample.rows;
  size_t first = 0;
  while (first + 1 < rows.size() && !could_be_data(sample, rows[first], width)) ++first;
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

std::vector<std::string_view> column_of(std::span<const TextRow> rows, size_t column) {
  std::vector<std::string_view> cells;
  for (const TextRow& row : rows) cells.push_back(column < row.size() ? row[column] : "");
  return cells;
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
  auto [sample, width, score] = cut_best(text, complete);
  if (width == 0 && std::ranges::all_of(sample.records, starts_with_hash)) return std::nullopt;
  if (width == 0)
    refuse("there is no row of numbers in its first {}", counted(sample.rows.size(), "line"));
  erase_comments(sample, width);
  if (sample.rows.empty()) return std::nullopt;
  const size_t first = find_first_row(sample, width, rule);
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

  FileHead& head = layout.head;
  head.shape = {end - layout.first_cell};
  if (!names.empty()) {
    const std::string first_name = lower_case(names[layout.first_cell]);
    head.unnamed_index = head.shape[0] > 1 && (first_name.empty() || first_name == "unnamed: 0");
    const bool numbered = numbers_its_columns(names) && std::ranges::all_of(names, [](auto name) {
                            return name.empty() || is_number(name);
                          });
    head.header = numbered ? Header::numbered : Header::named;
  }
  for (size_t cell = layout.first_cell; cell < end; ++cell) {
    if (head.header == Header::named)
      head.names.push_back(replace_all(std::string(names[cell]), "\"\"", "\""));
    if (is_glued(column_of(data, cell), head.shape[0] == 1))
      layout.glued[cell - layout.first_cell] = data[0][cell];
  }
  for (const std::string_view cell : column_of(data, layout.first_cell))
    head.first_column.push_back(value_with_point_or_comma(cell).value_or(kNotANumber));
  return layout;
}

}  // namespace helmholtz
