#include "analysis/statistics.h"

#include <algorithm>
#include <array>
#include <boost/math/distributions/normal.hpp>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>
#include <numeric>

#include "math/random.h"

namespace helmholtz {
namespace {

constexpr double kTail = 0.025;
constexpr size_t kResamples = 2000;

double mean_of(std::span<const double> values) {
  return std::reduce(values.begin(), values.end()) / double(values.size());
}

// The mean, the median, and the mean without the lowest and the highest quarter.
std::array<double, 3> centres(std::span<const double> sorted) {
  const size_t cut = sorted.size() / 4;
  return {mean_of(sorted), quantile(sorted, 0.5),
          mean_of(sorted.subspan(cut, sorted.size() - 2 * cut))};
}

// Plain percentiles cover only 90% at ten values. This is Hesterberg's expansion, which widens
// them as Student's t widens the normal interval.
double expanded_tail(size_t count) {
  const auto n = double(count);
  const double t = boost::math::quantile(boost::math::students_t(n - 1), kTail);
  return boost::math::cdf(boost::math::normal(), std::sqrt(n / (n - 1)) * t);
}

}  // namespace

double quantile(std::span<const double> sorted, double probability) {
  const double place = probability * double(sorted.size() - 1);
  const auto below = size_t(place);
  return std::lerp(sorted[below], sorted[std::min(below + 1, sorted.size() - 1)],
                   place - double(below));
}

Description describe_sample(std::vector<double> values) {
  if (values.empty()) return {};
  std::ranges::sort(values);
  const size_t count = values.size();
  const auto [mean, median, interquartile] = centres(values);
  Description result{{mean}, {median}, {interquartile}, kNotANumber, values.front(), values.back()};
  if (count == 1) return result;
  double squares = 0;
  for (const double value : values) squares += std::pow(value - result.mean.value, 2);
  result.deviation = std::sqrt(squares / double(count - 1));

  // Counting how often each value is drawn gives a resample that is already sorted.
  std::array<std::vector<double>, 3> resampled;
  std::vector<uint32_t> draws(count);
  std::vector<double> resample(count);
  Stream stream(0, Purpose::bootstrap, 0, count);
  for (size_t b = 0; b < kResamples; ++b) {
    std::ranges::fill(draws, 0);
    for (size_t i = 0; i < count; ++i) ++draws[stream.below(uint32_t(count))];
    auto next = resample.begin();
    for (size_t i = 0; i < count; ++i) next = std::fill_n(next, draws[i], values[i]);
    const std::array<double, 3> found = centres(resample);
    for (size_t k = 0; k < found.size(); ++k) resampled[k].push_back(found[k]);
  }
  const double tail = expanded_tail(count);
  const std::array estimates{&result.mean, &result.median, &result.interquartile_mean};
  for (size_t k = 0; k < estimates.size(); ++k) {
    std::ranges::sort(resampled[k]);
    estimates[k]->low = quantile(resampled[k], tail);
    estimates[k]->high = quantile(resampled[k], 1 - tail);
  }
  return result;
}

Estimate proportion(double successes, size_t trials) {
  if (trials == 0) return {};
  const auto n = double(trials);
  const double rate = successes / n;
  if (trials == 1) return {rate};
  const double z = -boost::math::quantile(boost::math::normal(), kTail);
  const double centre = (successes + z * z / 2) / (n + z * z);
  const double radius = z * std::sqrt(n * rate * (1 - rate) + z * z / 4) / (n + z * z);
  return {rate, rate == 0 ? 0 : centre - radius, rate == 1 ? 1 : centre + radius};
}

}  // namespace helmholtz
