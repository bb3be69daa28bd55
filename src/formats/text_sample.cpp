#include "formats/text_sample.h"

#include <map>
#include <set>

#include "core/error.h"

namespace helmholtz {
namespace {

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

// The commonest width, the widest of equals, and the share of the rows that have it.
struct Evenness {
  double share = 0;
  size_t width = 0;
  size_t widths = 0;  // that occur

  explicit Evenness(const Sample& sample) {
    const std::vector<const TextRow*> rows = sample.voters();
    std::map<size_t, double> shares;
    for (const TextRow* row : rows) shares[row->size()] += 1 / double(rows.size());
    for (const auto& [size, own] : shares) {
      if (own >= share) std::tie(width, share) = std::tie(size, own);
    }
    widths = shares.size();
  }
};

// As in market baskets: rows of many lengths, none of which names an item twice.
void refuse_lists_of_items(const Sample& sample) {
  const Evenness evenness(sample);
  const auto is_a_set = [](const TextRow* row) {
    return std::set(row->begin(), row->end()).size() == row->size();
  };
  if (sample.rows.size() < 5 || evenness.widths < 3 || evenness.share > 0.6 ||
      !std::ranges::all_of(sample.voters(), is_a_set))
    return;
  refuse(
      "its rows differ in length, as lists of baskets or transactions do. Give each item a column "
      "of 0 and 1, in Python with "
      "pandas.Series(open(FILE)).str.strip().str.get_dummies('{}').to_csv('table.csv', "
      "index=False)",
      sample.delimiters.separator == '\t' ? "\\t" : std::string(1, sample.delimiters.separator));
}

}  // namespace

// Where numbers do not settle it, the separator is the one that gives the evenest rows.
SampledTable sample_table(std::string_view text, bool complete) {
  const char line_end = find_line_end(text);
  std::vector<Cut> cuts;
  for (const char separator : {'\t', ';', ',', '|', ' '})
    cuts.emplace_back(Sample(text, complete, {separator, line_end}));
  const Cut& by_numbers = *std::ranges::max_element(cuts, {}, &Cut::score);
  const Cut& by_width = *std::ranges::max_element(cuts, {}, [](const Cut& cut) {
    const Evenness evenness(cut.sample);
    const bool by_blanks = cut.sample.delimiters.separator == ' ';
    return std::pair(
        evenness.width > 1 && evenness.share > 0.7 ? (by_blanks ? 0.5 : evenness.share) : 0,
        evenness.widths);
  });
  // In "m;1,67" the comma cuts out as many numbers as the semicolon does.
  for (const Cut& cut : std::span(cuts).first(2)) {
    const Evenness own(cut.sample);
    if (by_numbers.sample.delimiters.separator == ',' && cut.width > 1 && own.width > 1 &&
        own.share >= Evenness(by_numbers.sample).share)
      return {cut.sample, cut.width};
  }
  const Evenness even(by_width.sample);
  // Labels may have blanks in them, so those cut a table of words only if they cut its header
  // alike.
  const bool is_even = even.width > 1 && even.share > 0.7 &&
                       (by_width.sample.delimiters.separator != ' ' || even.widths == 1);
  const bool numbers_lie_in_text =
      is_even && by_width.width == 0 && by_numbers.sample.delimiters.separator == ' ';
  if (by_numbers.width > 0 && !numbers_lie_in_text) {
    refuse_lists_of_items(by_numbers.sample);
    return {by_numbers.sample, by_numbers.width};
  }
  if (is_even) return {by_width.sample, even.width, true};
  refuse_lists_of_items(cuts[2].sample);
  refuse_lists_of_items(by_width.sample);
  return {cuts[2].sample, Evenness(cuts[2].sample).width, true};
}

}  // namespace helmholtz
