#include "analysis/statistics.h"

#include <algorithm>
#include <boost/math/distributions/beta.hpp>
#include <boost/math/distributions/binomial.hpp>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>
#include <numeric>

#include "math/random.h"

namespace helmholtz {
namespace {

constexpr double kTail = 0.025;

double mean_of(std::span<const double> values) {
  return std::reduce(values.begin(), values.end()) / double(values.size());
}

double sum_of_powers(std::span<const double> values, int power) {
  const double mean = mean_of(values);
  double sum = 0;
  for (const double value : values) sum += std::pow(value - mean, power);
  return sum;
}

double student_quantile(size_t count) {
  return boost::math::quantile(boost::math::students_t(double(count - 1)), 1 - kTail);
}

// Student's interval, widened on the side of a long tail as Hall's transformation (1992) asks.
Estimate estimate_mean(std::span<const double> values, double deviation) {
  const double mean = mean_of(values);
  if (values.size() < 2) return {mean};
  const auto count = double(values.size());
  const double radius = student_quantile(values.size()) / std::sqrt(count);  // in deviations
  const double skew = sum_of_powers(values, 3) / count / std::pow(deviation, 3);
  const auto skewed = [&](double bound) {
    return std::abs(skew) > 1e-6
               ? 3 / skew * (std::cbrt(1 + skew * (bound - skew / (6 * count))) - 1)
               : bound;
  };
  return {mean, mean - deviation * std::max(radius, skewed(radius)),
          mean + deviation * std::max(radius, -skewed(-radius))};
}

// Each value is below the true median with probability 1/2, so two order statistics hold it with a
// probability that the binomial distribution gives. Under six values no two are enough.
Estimate estimate_median(std::span<const double> sorted) {
  const boost::math::binomial below(double(sorted.size()), 0.5);
  size_t outside = 0;
  while (outside < sorted.size() && boost::math::cdf(below, double(outside)) <= kTail) ++outside;
  if (outside == 0) return {quantile(sorted, 0.5)};
  return {quantile(sorted, 0.5), sorted[outside - 1], sorted[sorted.size() - outside]};
}

std::span<const double> middle_half(std::span<const double> sorted) {
  const size_t cut = sorted.size() / 4;
  return sorted.subspan(cut, sorted.size() - 2 * cut);
}

// Without the lowest and the highest quarter. Tukey and McLaughlin's interval takes its width from
// the sample with those set to the nearest value that is kept.
Estimate estimate_interquartile_mean(std::span<const double> sorted) {
  constexpr size_t kFewestForInterval = 10;  // with fewer it covers only about 93%
  const std::span<const double> kept = middle_half(sorted);
  const double mean = mean_of(kept);
  if (sorted.size() < kFewestForInterval) return {mean};
  std::vector<double> winsorized;
  for (const double value : sorted)
    winsorized.push_back(std::clamp(value, kept.front(), kept.back()));
  const double radius =
      student_quantile(kept.size()) *
      std::sqrt(sum_of_powers(winsorized, 2) / double(kept.size() * (kept.size() - 1)));
  return {mean, mean - radius, mean + radius};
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
  const double deviation = values.size() > 1
                               ? std::sqrt(sum_of_powers(values, 2) / double(values.size() - 1))
                               : kNotANumber;
  return {estimate_mean(values, deviation),
          estimate_median(values),
          estimate_interquartile_mean(values),
          deviation,
          values.front(),
          values.back()};
}

Estimate stratified_interquartile_mean(const std::vector<std::vector<double>>& scores) {
  std::vector<double> pool;
  for (const std::vector<double>& task : scores) pool.insert(pool.end(), task.begin(), task.end());
  const auto middle_mean = [&] {
    std::ranges::sort(pool);
    return mean_of(middle_half(pool));
  };
  const double value = middle_mean();
  if (scores[0].size() < 2) return {value};
  std::vector<double> means(std::clamp<size_t>(5'000'000 / pool.size(), 2000, 50'000));
  Stream stream(0, Purpose::bootstrap, 0, 0);
  for (double& mean : means) {
    pool.clear();
    for (const std::vector<double>& task : scores) {
      for (size_t run = 0; run < task.size(); ++run)
        pool.push_back(task[stream.below(uint32_t(task.size()))]);
    }
    mean = middle_mean();
  }
  std::ranges::sort(means);
  return {value, quantile(means, kTail), quantile(means, 1 - kTail)};
}

Estimate proportion(double successes, size_t trials) {
  if (trials == 0) return {};
  const double failures = double(trials) - successes;
  const double rate = successes / double(trials);
  if (trials == 1) return {rate};
  using Beta = boost::math::beta_distribution<>;
  return {rate, successes == 0 ? 0 : boost::math::quantile(Beta(successes, failures + 1), kTail),
          failures == 0 ? 1 : boost::math::quantile(Beta(successes + 1, failures), 1 - kTail)};
}

}  // namespace helmholtz
