#include "data/column_kinds.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <unordered_map>

#include "core/error.h"
#include "core/figures.h"
#include "core/text.h"
#include "data/column.h"

namespace helmholtz {
namespace {

constexpr size_t kFewValues = 20;

// Whole numbers that all differ are ids if their name says so, if they are in order, or if chance
// would have repeated some.
bool are_ids(const CellColumn& column, const Census& census, size_t rows, std::string_view name) {
  if (census.numbers.size() < rows || !census.is_whole() || rows < 3) return false;
  if (is_name_of_ids(name)) return true;
  std::vector<double> values;
  column.for_each(rows, [&](size_t, const TextCell& cell) { values.push_back(cell.number); });
  const double span = census.numbers.back().first - census.numbers.front().first;
  const bool in_order =
      std::ranges::is_sorted(values) || std::ranges::is_sorted(values, std::greater());
  return (rows >= 10 && in_order) || double(rows) * double(rows) > 20 * span + 200;
}

[[noreturn]] void refuse_word(const CellColumn& column, const Census& census,
                              std::string_view remedy) {
  const auto first = std::ranges::min_element(
      census.words, {}, [&](const auto& entry) { return column.first_line_of(entry.first); });
  refuse("line {}, {}: '{}' is not a plain number{}", column.first_line_of(first->first),
         column.title, excerpt(first->first), remedy);
}

// Under the commonest of them.
void merge_spellings(std::map<std::string, size_t, std::less<>>& words) {
  std::vector<std::pair<std::string, size_t>> by_count(words.begin(), words.end());
  std::ranges::stable_sort(by_count, std::greater(),
                           [](const auto& entry) { return entry.second; });
  std::map<std::string, std::string> labels;
  words.clear();
  for (const auto& [word, count] : by_count)
    words[labels.try_emplace(label_key(word), word).first->second] += count;
}

ColumnKind kind_of_numbers(const Census& census) {
  if (census.distinct() <= 2) return ColumnKind::binary;
  const auto is_code = [](const auto& entry) {
    return entry.second.starts_with('0');
  };  // as 00123 is
  if (census.is_whole() && std::ranges::any_of(census.spellings, is_code))
    return ColumnKind::categorical;
  const bool few = census.distinct() <= kFewValues / 2 && census.known >= 5 * census.distinct();
  const double span = census.numbers.back().first - census.numbers.front().first;
  return few || (census.is_whole() && span < kWidestCount) ? ColumnKind::ordinal : ColumnKind::real;
}

}  // namespace

Census::Census(const CellColumn& column, size_t rows, const std::vector<bool>& chosen) {
  std::unordered_map<double, size_t> counts;
  size_t zeros = 0;
  bool has_zero = false;
  std::set<std::string_view> labels;
  column.for_each(rows, [&](size_t row, const TextCell& cell) {
    const size_t count = chosen.empty() || chosen[row] ? 1 : 0;
    if (std::isnan(cell.number)) {
      if (cell.is_label) labels.insert(cell.text);
      const auto found = words.find(cell.text);
      (found != words.end() ? found->second : words[std::string(cell.text)]) += count;
      return;
    }
    has_zero = has_zero || cell.number == 0;
    (cell.number == 0 ? zeros : counts[cell.number]) += count;
    if (!cell.text.empty()) spellings.try_emplace(cell.number, cell.text);
  });
  if (has_zero) counts[0] = zeros;
  numbers.assign(counts.begin(), counts.end());
  std::ranges::sort(numbers);
  const auto is_absent = [&](const auto& word, bool among_numbers) {
    return is_gap({word.first, kNotANumber, labels.contains(word.first)}, among_numbers);
  };
  const bool among_numbers = !numbers.empty() && std::ranges::all_of(words, [&](const auto& word) {
    return is_absent(word, true);
  });
  for (const auto& word : words) (is_absent(word, among_numbers) ? gaps : known) += word.second;
  std::erase_if(words, [&](const auto& word) { return is_absent(word, among_numbers); });
  for (const auto& [number, count] : numbers) known += count;
  if (!column.keeps_spellings && !column.is_nominal) merge_spellings(words);
}

bool Census::is_whole() const {
  return std::ranges::all_of(
      numbers, [](const auto& entry) { return entry.first == std::round(entry.first); });
}

bool Census::is_bits() const {
  return words.empty() && std::ranges::all_of(numbers, [](const auto& entry) {
           return entry.first == 0 || entry.first == 1;
         });
}

bool is_name_of_ids(std::string_view name) {
  static const std::set<std::string> kNames{"id", "index", "idx", "row", "no", "nr", "#", "#id"};
  const std::string lower = lower_case(name);
  return kNames.contains(lower) || lower.ends_with("_id") || lower.ends_with(" id") ||
         name.ends_with("Id") || name.ends_with("ID");
}

std::optional<std::string> settle_kind(CellColumn& column, const Census& census, size_t rows,
                                       std::string_view name) {
  if (census.known == 0) return "empty";
  if (column.kind >= ColumnKind::ordinal && !census.words.empty())
    refuse_word(column, census, fmt::format(", so the column cannot be {}", name_of(*column.kind)));
  if (column.gap_is_level && !column.kind &&
      (!census.words.empty() || census.distinct() <= kFewValues))
    column.kind = ColumnKind::categorical;
  if (column.is_nominal && !column.kind)
    column.kind = census.distinct() <= 2 ? ColumnKind::binary : ColumnKind::categorical;
  if (column.gap_is_level && column.kind != ColumnKind::categorical)
    refuse(
        "--missing-as-level: {} holds numbers; name it in --categorical too if they are categories",
        column.title);
  if (column.kind) return std::nullopt;
  if (census.words.empty()) {
    if (are_ids(column, census, rows, name)) return "ids";
    if (census.is_whole() &&
        std::max(-census.numbers.front().first, census.numbers.back().first) > 0x1p53 &&
        census.numbers.back().first < 1e20)
      refuse(
          "{} has whole numbers of over 15 digits, which would be rounded: name it in "
          "--drop-columns, or in --real if that does no harm",
          column.title);
    column.kind = kind_of_numbers(census);
    return std::nullopt;
  }
  size_t words = 0;
  for (const auto& [word, count] : census.words) words += count;
  if (10 * words < census.known || (2 * words < census.known && census.numbers.size() > kFewValues))
    refuse_word(column, census,
                ", as most of the column is. Mend it, write NA for a gap, or name the column in "
                "--categorical or --drop-columns");
  const bool all_differ =
      census.distinct() == census.known && (census.known >= 8 || is_name_of_ids(name));
  if (all_differ || (census.distinct() > kFewValues && 2 * census.distinct() > census.known))
    return "ids or free text";
  column.kind = census.distinct() <= 2 ? ColumnKind::binary : ColumnKind::categorical;
  return std::nullopt;
}

}  // namespace helmholtz
