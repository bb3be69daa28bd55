#include "analysis/statistics.h"

#include <gmock/gmock.h>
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

// The expected values are SciPy's: trim_mean(x, 0.25), t.interval, quantile_test's interval and
// binomtest's exact one.
TEST(Statistics, AgreeWithSciPy) {
  const Description found = describe_sample(
      {171.2, 170.9, 171.6, 173.8, 171.1, 170.7, 171.4, 172.3, 171.0, 171.5, 190.2});
  EXPECT_NEAR(found.mean.value, 173.24545454545455, 1e-10);
  EXPECT_NEAR(found.median.value, 171.4, 1e-10);
  EXPECT_NEAR(found.interquartile_mean.value, 171.44285714285712, 1e-10);
  EXPECT_NEAR(found.deviation, 5.688824770787657, 1e-10);
  expect_interval(found.median, 170.9, 173.8, 1e-10);
  expect_interval(describe_sample({1, 2, 3}).mean, -0.48413771171954556, 4.484137711719546, 1e-9);
  expect_interval(proportion(7, 10), 0.3475471499399921, 0.9332604888222655, 1e-9);
  expect_interval(proportion(100, 100), 0.9637833073548235, 1, 1e-9);
  expect_interval(proportion(0, 5), 0, 0.5218237501049814, 1e-9);
}

TEST(Statistics, LeaveOutIntervalsThatTooFewSeedsCannotGive) {
  EXPECT_EQ(describe_sample({3}).median.value, 3);
  EXPECT_TRUE(std::isnan(describe_sample({3}).mean.low));
  EXPECT_TRUE(std::isnan(describe_sample({1, 2, 3, 4, 5}).median.low));
  EXPECT_TRUE(std::isnan(proportion(1, 1).low));
}

// Seeds are drawn from a normal distribution, and from a skewed one like the costs of runs of which
// a few go badly: the sum of four exponentials.
TEST(Statistics, IntervalsCoverNinetyFivePercentAtAnyNumberOfSeeds) {
  constexpr size_t kTrials = 4000;
  for (const bool skewed : {false, true}) {
    const std::array<double, 4> truth =
        skewed ? std::array{4.0, 3.672061, 3.719221, 0.5} : std::array{0.0, 0.0, 0.0, 0.5};
    for (const size_t seeds : {2, 3, 4, 5, 6, 7, 10, 11, 13, 20, 100}) {
      Stream stream(1, Purpose::test_data, 0, seeds);
      Matrix normals(kTrials, seeds);
      stream.fill_normal(normals);
      std::array<double, 4> missed{};
      for (size_t trial = 0; trial < kTrials; ++trial) {
        std::vector<double> values(normals[trial], normals[trial] + seeds);
        for (size_t s = 0; s < seeds && skewed; ++s) {
          values[s] = 0;
          for (int term = 0; term < 4; ++term) values[s] -= std::log(stream.uniform());
        }
        const Description found = describe_sample(values);
        const auto below = std::ranges::count_if(values, [&](double v) { return v < truth[1]; });
        const std::array estimates{found.mean, found.median, found.interquartile_mean,
                                   proportion(double(below), seeds)};
        for (size_t k = 0; k < truth.size(); ++k)
          missed[k] +=
              estimates[k].low > truth[k] || estimates[k].high < truth[k] ? 1.0 / kTrials : 0;
      }
      EXPECT_THAT(missed, testing::Each(testing::Lt(0.068)))
          << seeds << " seeds, skewed " << skewed;
      EXPECT_GT(missed[0], 0.02) << seeds << " seeds: the mean's interval is needlessly wide";
    }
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
