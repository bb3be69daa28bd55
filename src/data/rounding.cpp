#include "data/rounding.h"

#include <fmt/format.h>

#include <cmath>

namespace helmholtz {
namespace {

// The usual gap between neighbouring values, if nearly all values are multiples of it and many
// recur.
float step_of(const std::vector<float>& sorted) {
  std::vector<float> gaps;
  for (size_t i = 1; i < sorted.size(); ++i) {
    if (sorted[i] > sorted[i - 1]) gaps.push_back(sorted[i] - sorted[i - 1]);
  }
  if (gaps.empty() || 2 * gaps.size() > sorted.size()) return 0;
  std::ranges::sort(gaps);
  const double anchor = sorted[sorted.size() / 2];
  for (const float gap : {gaps[gaps.size() / 2], gaps[gaps.size() / 10], gaps[0]}) {
    const double step = std::stod(fmt::format("{:.3g}", gap));  // free of the values' own rounding
    const auto on_grid = std::ranges::count_if(sorted, [&](float value) {
      return std::abs(std::remainder(value - anchor, step)) < step / 20;
    });
    const bool all_or_most = gap == gaps[0] ? size_t(on_grid) == sorted.size()
                                            : 20 * size_t(on_grid) >= 19 * sorted.size();
    // Two rare values far from the usual one are no sign of so coarse a step.
    const bool whole =
        std::ranges::all_of(sorted, [](float value) { return value == std::round(value); });
    if (all_or_most) return float(whole && gaps.size() < 4 ? 1 : step);
  }
  return 0;
}

}  // namespace

Rounding find_rounding(const ChosenRows& rows) {
  Rounding rounding;
  std::vector<size_t> constant_whole_numbers;
  for (size_t c = 0; c < rows.from.cols; ++c) {
    const std::vector<float> sorted = rows.sorted_column(c);
    rounding.steps.push_back(step_of(sorted));
    rounding.anchors.push_back(sorted[sorted.size() / 2]);
    if (sorted.front() == sorted.back() && sorted[0] == std::round(sorted[0]))
      constant_whole_numbers.push_back(c);
  }
  // Among columns of whole numbers, one that has not varied yet is taken for another of them.
  if (2 * size_t(std::ranges::count(rounding.steps, 1.0F)) >= rows.from.cols) {
    for (const size_t c : constant_whole_numbers) rounding.steps[c] = 1;
  }
  return std::ranges::max(rounding.steps) > 0 ? rounding : Rounding{};
}

void add_rounding_noise(const Rounding& rounding, View rows, const Stream& source) {
  Stream stream = source;
  Floats uniforms(padded(rounding.steps.size()));
  for (size_t r = 0; r < rows.rows && !uniforms.empty(); ++r) {
    stream.fill_uniform(uniforms);
    for (size_t c = 0; c < rows.cols; ++c) rows[r][c] += rounding.steps[c] * (uniforms[c] - 0.5F);
  }
}

void round_to_steps(const Rounding& rounding, View rows) {
  for (size_t c = 0; c < rounding.steps.size(); ++c) {
    // As decimals, so that a multiple of 0.1 is written as one.
    const double step = std::stod(fmt::format("{}", rounding.steps[c]));
    const double anchor = std::stod(fmt::format("{}", rounding.anchors[c]));
    for (size_t r = 0; r < rows.rows && step > 0; ++r)
      rows[r][c] = float(anchor + step * std::round((rows[r][c] - anchor) / step));
  }
}

}  // namespace helmholtz
