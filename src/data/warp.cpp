#include "data/warp.h"

#include <array>
#include <boost/math/distributions/normal.hpp>
#include <cmath>

#include "core/figures.h"

namespace helmholtz {
namespace {

constexpr size_t kSmoothKnots = 64;

// Rising strictly, though values recur and floats are few.
void make_rising(std::span<float> knots) {
  const float least_gap =
      std::max(1e-6F * (knots.back() - knots.front()), 1e-6F * std::abs(knots.back()));
  for (size_t k = 1; k < knots.size(); ++k) knots[k] = std::max(knots[k], knots[k - 1] + least_gap);
}

float value_at(const std::vector<float>& sorted, double share) {
  const double place =
      std::clamp(share * double(sorted.size()) - 0.5, 0.0, double(sorted.size() - 1));
  return std::lerp(sorted[size_t(place)], sorted[size_t(std::ceil(place))],
                   float(place - std::floor(place)));
}

// The knots lie evenly on the Gaussian's scale, out to where about two rows are left on either
// side.
void fit_quantiles(const std::vector<float>& sorted, std::span<float> inputs,
                   std::span<float> outputs) {
  const boost::math::normal gaussian;
  const double reach =
      boost::math::quantile(gaussian, 1 - std::min(0.1, 2 / double(sorted.size())));
  for (size_t k = 0; k < inputs.size(); ++k) {
    outputs[k] = float(reach * (2 * double(k) / double(inputs.size() - 1) - 1));
    inputs[k] = value_at(sorted, boost::math::cdf(gaussian, outputs[k]));
  }
}

// Tries offsets within the range and on either side of it, and scales from its width down, for the
// likeliest Gaussian of the warped values.
void fit_asinh(const std::vector<float>& sorted, std::span<float> inputs,
               std::span<float> outputs) {
  std::vector<double> sample(std::min<size_t>(sorted.size(), 200));
  for (size_t i = 0; i < sample.size(); ++i)
    sample[i] = value_at(sorted, (double(i) + 0.5) / double(sample.size()));
  const double range = sorted.back() - sorted.front();
  const double middle = value_at(sorted, 0.5);
  const double spread =
      std::max<double>(value_at(sorted, 0.75) - value_at(sorted, 0.25), 1e-4 * range);
  std::vector<std::pair<double, double>> candidates{{middle, 100 * range}};
  for (const double scale : {0.25, 0.5, 1.0, 2.0, 4.0}) {
    for (const double offset : {-2.0, -1.0, -0.5, 0.0, 0.5, 1.0, 2.0})
      candidates.emplace_back(middle + offset * spread, scale * spread);
    for (const double gap : {scale / 4, 4 * scale}) {
      candidates.emplace_back(sorted.front() - gap * spread, gap * spread / 4);
      candidates.emplace_back(sorted.back() + gap * spread, gap * spread / 4);
    }
  }
  const auto moments = [&](const std::pair<double, double>& candidate) {
    const auto [offset, scale] = candidate;
    Tally tally(2);
    for (const double value : sample)
      tally.add_example(std::array{std::asinh((value - offset) / scale),
                                   -std::log(std::hypot(value - offset, scale))});
    return tally;
  };
  const auto [offset, scale] = std::ranges::max(candidates, {}, [&](const auto& candidate) {
    const Tally tally = moments(candidate);
    return tally.mean(1) - std::log(tally.standard_error(0));
  });
  const Tally chosen = moments({offset, scale});
  const double deviation = std::max(chosen.standard_error(0) * std::sqrt(chosen.count()), 1e-9);
  const double first = std::asinh((sorted.front() - offset) / scale);
  const double last = std::asinh((sorted.back() - offset) / scale);
  for (size_t k = 0; k < inputs.size(); ++k) {
    const double warped = std::lerp(first, last, double(k) / double(inputs.size() - 1));
    inputs[k] = float(offset + scale * std::sinh(warped));
    outputs[k] = float((warped - chosen.mean(0)) / deviation);
  }
}

struct Segment {
  size_t start;
  double slope;  // of the outputs against the inputs
};

// The segment that holds `value`, or is nearest to it. `knots` are the inputs or the outputs.
Segment segment_at(std::span<const float> knots, float value, std::span<const float> inputs,
                   std::span<const float> outputs) {
  const auto start =
      size_t(std::upper_bound(knots.begin() + 1, knots.end() - 1, value) - knots.begin() - 1);
  return {start, (double(outputs[start + 1]) - outputs[start]) /
                     (double(inputs[start + 1]) - inputs[start])};
}

}  // namespace

size_t warp_parameters(Warping kind, size_t rows) {
  if (kind != Warping::quantiles) return kind == Warping::smooth ? 2 : 0;
  return std::clamp<size_t>(size_t(2.5 * std::cbrt(rows)), 3, 64);
}

Warp fit_warp(const ChosenRows& rows, Warping kind) {
  if (kind == Warping::none) return {};
  const size_t knots =
      kind == Warping::smooth ? kSmoothKnots : warp_parameters(kind, rows.numbers.size());
  Warp warp{Matrix(rows.from.cols, knots), Matrix(rows.from.cols, knots)};
  for (size_t c = 0; c < rows.from.cols; ++c) {
    const std::vector<float> sorted = rows.sorted_column(c);
    const std::span<float> inputs = warp.inputs.view().row(c);
    const std::span<float> outputs = warp.outputs.view().row(c);
    if (sorted.front() == sorted.back()) {  // a constant column stays as it is
      for (size_t k = 0; k < knots; ++k)
        inputs[k] = outputs[k] = sorted[0] + float(k) * std::max(1.0F, std::abs(sorted[0]));
      continue;
    }
    (kind == Warping::smooth ? fit_asinh : fit_quantiles)(sorted, inputs, outputs);
    if (inputs.front() == inputs.back())
      std::tie(inputs.front(), inputs.back()) = std::pair(sorted.front(), sorted.back());
    make_rising(inputs);
    make_rising(outputs);
  }
  return warp;
}

std::vector<float> apply_warp(const Warp& warp, View rows) {
  std::vector<float> log_jacobians(rows.rows);
  for (size_t c = 0; c < warp.inputs.rows(); ++c) {
    const std::span<const float> inputs = warp.inputs.view().row(c);
    const std::span<const float> outputs = warp.outputs.view().row(c);
    for (size_t r = 0; r < rows.rows; ++r) {
      const auto [start, slope] = segment_at(inputs, rows[r][c], inputs, outputs);
      const double inside = std::clamp(rows[r][c], inputs.front(), inputs.back());
      const double beyond = slope * (rows[r][c] - inside);
      rows[r][c] = float(outputs[start] + slope * (inside - inputs[start]) +
                         (beyond == 0 ? 0 : std::asinh(beyond)));
      log_jacobians[r] += float(std::log(beyond == 0 ? slope : slope / std::hypot(1, beyond)));
    }
  }
  return log_jacobians;
}

void undo_warp(const Warp& warp, View rows) {
  for (size_t c = 0; c < warp.inputs.rows(); ++c) {
    const std::span<const float> inputs = warp.inputs.view().row(c);
    const std::span<const float> outputs = warp.outputs.view().row(c);
    for (size_t r = 0; r < rows.rows; ++r) {
      const auto [start, slope] = segment_at(outputs, rows[r][c], inputs, outputs);
      const double inside = std::clamp(rows[r][c], outputs.front(), outputs.back());
      rows[r][c] =
          float(inputs[start] + (inside - outputs[start] + std::sinh(rows[r][c] - inside)) / slope);
    }
  }
}

}  // namespace helmholtz
