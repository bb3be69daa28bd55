#include "formats/first_row.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/error.h"
#include "core/numbers.h"
#include "core/text.h"
#include "formats/text_cells.h"

namespace helmholtz {
namespace {

constexpr size_t kEnoughRowsBelow = 5;  // to say what a column's values are like

bool is_written_whole(std::string_view cell) {
  return cell.find_first_not_of("0123456789") == std::string_view::npos;
}

bool is_year(double value) { return value >= 1800 && value <= 2200; }

std::vector<double> numbers_in(const TextRow& row) {
  std::vector<double> numbers;
  for (const std::string_view cell : row) {
    if (const auto value = value_with_point_or_comma(cell)) numbers.push_back(*value);
  }
  return numbers;
}

// How a row compares with the rows below it, column by column.
struct Contrast {
  std::vector<double> numbers;
  bool whole = true;                 // as they are written
  std::set<std::string_view> words;  // those that stand above numbers
  size_t first_word = 0;             // the column of the first of these
  size_t above_fractions = 0;        // numbers above a column that is mostly written with a point
  size_t far_out = 0;                // numbers further from a column's range than it is wide
  bool starts_far_out = false;
  std::vector<double> all_below_numbers;

  Contrast(const TextRow& row, std::span<const TextRow> below) {
    for (size_t c = 0; c < row.size(); ++c) {
      std::vector<double> column;
      size_t fractions = 0;
      for (const TextRow& other : below) {
        const auto value = c < other.size() ? value_with_point_or_comma(other[c]) : std::nullopt;
        if (!value) continue;
        column.push_back(*value);
        fractions += other[c].find_first_of(".,") != std::string_view::npos ? 1 : 0;
      }
      if (const auto value = value_with_point_or_comma(row[c])) {
        numbers.push_back(*value);
        whole = whole && is_written_whole(row[c]);
        if (column.empty()) continue;
        const auto [least, most] = std::ranges::minmax(column);
        above_fractions += 2 * fractions > column.size() ? 1 : 0;
        far_out += *value > 2 * most - least || *value < 2 * least - most ? 1 : 0;
        starts_far_out = starts_far_out || (c == 0 && far_out > 0);
        all_below_numbers.insert(all_below_numbers.end(), column.begin(), column.end());
      } else if (!is_missing(row[c]) && !column.empty() && column.size() == below.size()) {
        if (words.empty()) first_word = c;
        words.insert(row[c]);
      }
    }
  }

  bool rises() const {
    return numbers.size() > 1 &&
           std::ranges::adjacent_find(numbers, std::greater_equal()) == numbers.end();
  }
  bool is_above_fractions() const { return whole && 2 * above_fractions > numbers.size(); }
  bool has_years() const {
    return whole && rises() && std::ranges::all_of(numbers, is_year) &&
           2 * size_t(std::ranges::count_if(all_below_numbers, is_year)) < all_below_numbers.size();
  }
};

// Whether a row that counts its columns could not be one more row like those below.
bool counts_past_the_data(const Contrast& contrast, std::span<const TextRow> below) {
  if (contrast.all_below_numbers.empty()) return false;
  const double largest = std::ranges::max(contrast.all_below_numbers);
  if (contrast.is_above_fractions() || largest <= 1 || contrast.numbers.back() > 2 * largest)
    return true;
  // Many answers in a row count up only where they are a ranking.
  return contrast.numbers.size() > 20 &&
         !std::ranges::is_permutation(numbers_in(below[0]), contrast.numbers);
}

[[noreturn]] void refuse_as_either(const std::string& cause) {
  refuse("{}, so it could be a header or data: give --header yes or --header no", cause);
}

}  // namespace

std::vector<std::string_view> column_of(std::span<const TextRow> rows, size_t column) {
  std::vector<std::string_view> cells;
  for (const TextRow& row : rows) cells.push_back(column < row.size() ? row[column] : "");
  return cells;
}

bool is_header_of_words(const TextRow& row, size_t line, std::span<const TextRow> below,
                        const HeaderRule& rule) {
  if (rule.given) return *rule.given;
  const std::set<std::string> known(rule.names.begin(), rule.names.end());
  size_t named = 0;
  size_t recurring = 0;
  size_t telling = 0;  // columns in which a value is likely to recur
  for (size_t c = 0; c < row.size(); ++c) {
    const std::vector<std::string_view> column = column_of(below, c);
    named += known.count(std::string(row[c]));
    recurring += !row[c].empty() && std::ranges::count(column, row[c]) > 0 ? 1 : 0;
    telling +=
        3 * std::set(column.begin(), column.end()).size() <= 2 * column.size() && !column.empty()
            ? 1
            : 0;
  }
  if (2 * named > row.size()) return true;
  if (2 * recurring > telling || (below.empty() && rule.names.empty())) return false;
  if (recurring == 0 && telling > 0) return true;
  if (rule.counting_row_is_header == false) return false;
  refuse_as_either(fmt::format("line {} holds words, like the rows below", line));
}

bool numbers_its_columns(const TextRow& row) {
  const std::vector<double> numbers = numbers_in(row);
  return is_consecutive(numbers) && (numbers[0] == 0 || numbers[0] == 1);
}

bool is_header(const TextRow& row, size_t line, std::span<const TextRow> below,
               const HeaderRule& rule) {
  if (rule.given) return *rule.given;
  const std::set<std::string_view> known(rule.names.begin(), rule.names.end());
  if (std::set(row.begin(), row.end()).size() == row.size() &&
      std::ranges::all_of(row, [&](std::string_view cell) { return known.contains(cell); })) {
    return true;
  }
  if (below.empty()) return false;
  const Contrast contrast(row, below);
  const size_t numbers = contrast.numbers.size();
  const bool counts = contrast.whole && numbers_its_columns(row);
  const bool has_heading = !value_with_point_or_comma(row[0]);
  const bool enough_below = below.size() >= kEnoughRowsBelow;

  if (counts && has_heading && (row[0].empty() || (numbers > 2 && !contrast.words.empty())))
    return true;
  if (contrast.has_years() && has_heading) return true;
  if (has_heading && contrast.whole && contrast.words.size() > numbers) return true;
  if (counts && numbers > 2 && contrast.words.empty()) {
    const bool unlike = counts_past_the_data(contrast, below);
    if (unlike && (enough_below || rule.counting_row_is_header != false)) return true;
    if (!unlike && rule.counting_row_is_header) return *rule.counting_row_is_header;
    refuse_as_either(fmt::format("line {} counts {}, {}, {}", line, contrast.numbers[0],
                                 contrast.numbers[1], contrast.numbers[2]));
  }
  if (rule.odd_row_is_data) return false;
  if (!contrast.words.empty()) {
    refuse_as_either(fmt::format("line {}, column {}: '{}' is not a plain number like those below",
                                 line, contrast.first_word + 1, excerpt(row[contrast.first_word])));
  }
  const bool names_width = numbers > 1 && (contrast.numbers[1] == double(row.size()) ||
                                           contrast.numbers[1] == double(row.size() - 1));
  if (contrast.whole && contrast.starts_far_out && names_width && enough_below)
    refuse_as_either(fmt::format("line {} may count the rows and columns", line));
  const bool labels =
      (numbers > 2 || counts) && contrast.rises() &&
      (contrast.is_above_fractions() || (numbers > 2 && contrast.far_out == numbers));
  if (contrast.has_years() || (labels && enough_below))
    refuse_as_either(fmt::format("line {} has rising numbers, unlike the rows below", line));
  return false;
}

}  // namespace helmholtz
