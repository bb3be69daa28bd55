#include "analysis/statistics.h"

#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "analysis/features.h"
#include "math/random.h"

namespace helmholtz {
namespace {

void expect_interval(const Estimate& found, double low, double high, double tolerance) {
  EXPECT_NEAR(found.low, low, tolerance);
  EXPECT_NEAR(found.high, high, tolerance);
}

// The expected values are SciPy's: trim_mean(x, 0.25), binomtest's Wilson interval, and bootstrap's
// percentiles at the expanded level from 200,000 resamples.
TEST(Statistics, AgreeWithSciPy) {
  const Description found = describe_sample(
      {171.2, 170.9, 171.6, 173.8, 171.1, 170.7, 171.4, 172.3, 171.0, 171.5, 190.2});
  EXPECT_NEAR(found.mean.value, 173.24545454545455, 1e-10);
  EXPECT_NEAR(found.median.value, 171.4, 1e-10);
  EXPECT_NEAR(found.interquartile_mean.value, 171.44285714285712, 1e-10);
  EXPECT_NEAR(found.deviation, 5.688824770787657, 1e-10);
  expect_interval(proportion(7, 10), 0.39677814746114526, 0.892208732593699, 1e-12);
  expect_interval(proportion(100, 100), 0.9630065017930143, 1, 1e-12);
  expect_interval(proportion(0, 5), 0, 0.43448246478317476, 1e-12);

  std::vector<double> skewed(40);
  for (size_t i = 0; i < skewed.size(); ++i) skewed[i] = std::pow(i + 1, 1.5);
  const Description resampled = describe_sample(skewed);
  expect_interval(resampled.mean, 79.991, 129.684, 2);
  expect_interval(resampled.median, 55.239, 136.581, 4);
  expect_interval(resampled.interquartile_mean, 63.088, 132.624, 3);
}

TEST(Statistics, GiveOneSeedNoInterval) {
  EXPECT_EQ(describe_sample({3}).median.value, 3);
  EXPECT_TRUE(std::isnan(describe_sample({3}).mean.low));
  EXPECT_TRUE(std::isnan(proportion(1, 1).low));
}

TEST(Statistics, IntervalsCoverAboutNinetyFivePercent) {
  constexpr size_t kTrials = 1000;
  for (const size_t seeds : {10, 100}) {
    Matrix draws(kTrials, seeds);
    Stream(1, Purpose::test_data, 0, seeds).fill_normal(draws);
    std::array<double, 4> covered{};
    for (size_t trial = 0; trial < kTrials; ++trial) {
      const std::vector<double> values(draws[trial], draws[trial] + seeds);
      const Description found = describe_sample(values);
      const Estimate share = proportion(
          double(std::ranges::count_if(values, [](double v) { return v < 0.5244; })), seeds);
      const std::array estimates{found.mean, found.median, found.interquartile_mean,
                                 Estimate{0, share.low - 0.7, share.high - 0.7}};
      for (size_t k = 0; k < 4; ++k)
        covered[k] += estimates[k].low <= 0 && 0 <= estimates[k].high ? 1.0 / kTrials : 0;
    }
    for (const double coverage : covered) EXPECT_NEAR(coverage, 0.95, 0.035) << seeds << " seeds";
  }
}

TEST(Assignment, IsAsGoodAsTheBestOfAllPermutations) {
  for (size_t trial = 0; trial < 100; ++trial) {
    Matrix scores(1 + trial % 6, 6);
    Stream(trial, Purpose::test_data, 0, 0).fill_normal(scores);
    const auto total = [&](const std::vector<size_t>& columns) {
      double sum = 0;
      for (size_t r = 0; r < scores.rows(); ++r) sum += scores[r][columns[r]];
      return sum;
    };
    std::vector<size_t> order{0, 1, 2, 3, 4, 5};
    double best = total(order);
    while (std::ranges::next_permutation(order).found) best = std::max(best, total(order));
    EXPECT_NEAR(total(best_assignment(scores)), best, 1e-6);
  }
}

}  // namespace
}  // namespace helmholtz
