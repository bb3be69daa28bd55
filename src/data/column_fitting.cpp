#include "data/column_fitting.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/figures.h"

namespace helmholtz {
namespace {

constexpr size_t kMostLevelsApart = 256;  // rarer labels share a bin; so many intervals at most
constexpr size_t kFewLevels = 8;

using Counts = std::vector<double>;  // of the training rows, for each level

// The commonest label comes first.
Counts list_labels(const Census& census, Column& column) {
  struct Label {
    size_t count;
    std::string text;
    double number;
  };
  std::vector<Label> labels;
  const bool bits = census.is_bits() && column.kind == ColumnKind::binary;
  std::map<double, size_t> numbers(census.numbers.begin(), census.numbers.end());
  if (bits) numbers.insert({{0, 0}, {1, 0}});
  for (const auto& [number, count] : numbers) {
    const auto spelled = census.spellings.find(number);
    labels.push_back(
        {count, spelled != census.spellings.end() ? spelled->second : fmt::format("{}", number),
         number});
  }
  for (const auto& [word, count] : census.words) labels.push_back({count, word, kNotANumber});
  if (column.gap_is_level) labels.push_back({census.gaps, "", kNotANumber});
  if (!bits) std::ranges::stable_sort(labels, std::greater(), &Label::count);
  Counts counts;
  for (const Label& label : labels) {
    column.labels.push_back(label.text);
    column.values.push_back(label.number);
    counts.push_back(double(label.count));
  }
  return counts;
}

Counts list_numbers(const Census& census, Column& column) {
  std::map<double, size_t> levels(census.numbers.begin(), census.numbers.end());
  const double least = census.numbers.front().first;
  const double span = census.numbers.back().first - least;
  // A few values that recur far apart, such as doses, are all that there is.
  const bool are_apart = !census.is_of_pixel && census.known >= 5 * levels.size() &&
                         levels.size() <= 20 && span > 4 * double(levels.size());
  const bool fills_range = census.is_whole() && span < kWidestCount && !are_apart;
  for (size_t step = 0; fills_range && double(step) < span; ++step)
    levels.try_emplace(least + double(step));
  Counts counts;
  for (const auto& [number, count] : levels) {
    column.values.push_back(number);
    counts.push_back(double(count));
  }
  return counts;
}

// The coarsest power of ten, up to 1, of which nearly all values are multiples; 0 if it is too fine
// to matter.
double decimal_step(const std::vector<std::pair<double, size_t>>& numbers, size_t rows) {
  const double span = numbers.back().first - numbers.front().first;
  const double largest = std::max(std::abs(numbers.front().first), std::abs(numbers.back().first));
  for (int decimals = 0; decimals < 30; ++decimals) {
    const double scale = std::pow(10, decimals);
    if (decimals > 0 && (span * scale > 1e6 || largest * scale > 1e14)) break;
    size_t on_grid = 0;
    for (const auto& [number, count] : numbers) {
      if (number == std::round(number * scale) / scale) on_grid += count;
    }
    if (50 * on_grid >= 49 * rows && (span * scale >= 1 || span == 0)) return 1 / scale;
  }
  return 0;
}

// Intervals hold equally many rows, but a value that fills one by itself has its own. An edge lies
// half-way between two values, or if they were rounded, between two steps.
Counts list_intervals(const Census& census, Column& column) {
  auto numbers = census.numbers;
  if (census.known > 0) std::erase_if(numbers, [](const auto& entry) { return entry.second == 0; });
  const double step = column.step = decimal_step(numbers, census.known);
  const double full = std::max(std::clamp(double(census.known) / 4, 1.0, 10.0),
                               double(census.known) / kMostLevelsApart);
  const double span = numbers.back().first - numbers.front().first;
  const double margin =
      step > 0 ? step / 2
               : (span > 0 ? span : std::abs(numbers[0].first)) / double(2 * numbers.size() + 1000);
  Counts counts;
  column.edges.push_back(numbers.front().first - margin);
  for (size_t first = 0, end = 0; first < numbers.size(); first = end) {
    double count = 0;
    double sum = 0;
    do {
      count += double(numbers[end].second);
      sum += double(numbers[end].second) * (numbers[end].first - numbers[first].first);
    } while (++end < numbers.size() && count < full && double(numbers[end].second) < full);
    counts.push_back(count);
    column.values.push_back(numbers[first].first + sum / std::max(count, 1.0));
    column.is_point.push_back(end == first + 1 && count > 1 ? 1 : 0);
    const double last = numbers[end - 1].first;
    const double gap = end < numbers.size() ? numbers[end].first - last : 2 * margin;
    const double edge =
        last + (step > 0 && gap > 0.99 * step ? step * (std::floor(gap / step / 2 - 0.01) + 0.5)
                                              : gap / 2);
    column.edges.push_back(std::max(edge, std::nextafter(column.edges.back(), HUGE_VAL)));
  }
  return counts;
}

// Each cut halves the bin whose rows are furthest from their mean in all, which serves both the
// likelihood and the filling of gaps.
void choose_ordered_bins(const Counts& counts, size_t bins, Column& column) {
  const auto seen = size_t(std::ranges::count_if(counts, [](double count) { return count > 0; }));
  if (seen <= kFewLevels) bins = std::max(bins, seen);
  std::vector<uint64_t>& starts = column.bin_starts = {0, counts.size()};
  const auto spread_of = [&](size_t bin) {
    double rows = 0;
    double sum = 0;
    double squares = 0;
    size_t filled = 0;
    for (size_t level = starts[bin]; level < starts[bin + 1]; ++level) {
      const double value = column.values[level] - column.values[starts[bin]];
      rows += counts[level];
      sum += counts[level] * value;
      squares += counts[level] * value * value;
      filled += counts[level] > 0 ? 1 : 0;
    }
    return filled > 1 ? std::abs(rows * squares - sum * sum) : -1;
  };
  while (column.bins() < bins) {
    std::vector<double> spreads;
    for (size_t bin = 0; bin < column.bins(); ++bin) spreads.push_back(spread_of(bin));
    const auto widest = std::ranges::max_element(spreads) - spreads.begin();
    if (spreads[widest] < 0) break;
    const size_t first = starts[widest];
    starts.insert(starts.begin() + widest + 1,
                  first + even_cut(std::span(counts).subspan(first, starts[widest + 1] - first)));
  }
}

// The weight that is added to each level: that under which each row is likeliest, given the others.
uint64_t best_smoothing(const Counts& counts, const Column& column) {
  const auto log_likelihood = [&](uint64_t weight) {
    const double extra = double(weight) / kWeightOfRow;
    double sum = 0;
    for (size_t bin = 0; bin < column.bins(); ++bin) {
      const auto own =
          std::span(counts).first(column.bin_starts[bin + 1]).subspan(column.bin_starts[bin]);
      const double total = std::reduce(own.begin(), own.end()) - 1 + extra * double(own.size());
      for (const double count : own)
        sum += count > 0 ? count * std::log((count - 1 + extra) / total) : 0;
    }
    return sum;
  };
  uint64_t weight = 2;
  while (weight < 4096 && log_likelihood(2 * weight) > log_likelihood(weight) + 1e-6) weight *= 2;
  return weight;
}

}  // namespace

size_t even_cut(std::span<const double> weights) {
  const double total = std::reduce(weights.begin(), weights.end());
  size_t best = 1;
  double best_product = -1;
  double before = 0;
  for (size_t cut = 1; cut < weights.size(); ++cut) {
    before += weights[cut - 1];
    if (before * (total - before) > best_product)
      std::tie(best, best_product) = std::pair(cut, before * (total - before));
  }
  return best;
}

Column fit_column(const Census& census, ColumnKind kind, bool gap_is_level, size_t bins) {
  Column column{
      .kind = kind, .has_gaps = census.gaps > 0 && !gap_is_level, .gap_is_level = gap_is_level};
  const bool real = kind == ColumnKind::real;
  const Counts counts =
      (real ? list_intervals : (column.is_ordered() ? list_numbers : list_labels))(census, column);
  if (column.is_ordered()) {
    choose_ordered_bins(counts, bins, column);
  } else {
    for (size_t level = 0; level < std::min(counts.size(), kMostLevelsApart); ++level)
      column.bin_starts.push_back(level);
    column.bin_starts.push_back(counts.size());
  }
  column.smoothing = real ? 1 : best_smoothing(counts, column);
  for (const double count : counts)
    column.weights.push_back(uint64_t(count) * kWeightOfRow + column.smoothing);
  // Good and Turing: a new label is about as likely as those that were seen once are together.
  const double once = column.counts() ? 0 : double(std::ranges::count(counts, 1));
  column.unseen = real ? 0 : std::min(0.5, (once + 0.1) / double(census.known + 1));
  return column;
}

}  // namespace helmholtz
