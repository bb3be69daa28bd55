// Statistics over seeds. Intervals are at 95%, and are not numbers where there are too few values
// for that.
#pragma once

#include <span>
#include <vector>

#include "core/figures.h"

namespace helmholtz {

struct Estimate {
  double value = kNotANumber;
  double low = kNotANumber;
  double high = kNotANumber;
};

struct Description {
  Estimate mean;
  Estimate median;
  Estimate interquartile_mean;
  double deviation = kNotANumber;
  double least = kNotANumber;
  double most = kNotANumber;
};

// By linear interpolation between order statistics.
double quantile(std::span<const double> sorted, double probability);

// Unlike `quantile`, it takes infinite values.
inline double median_of(std::span<const double> sorted) {
  return (sorted[(sorted.size() - 1) / 2] + sorted[sorted.size() / 2]) / 2;
}

Description describe_sample(std::vector<double> values);

// Of all `scores`, which hold equally many runs for each task. The interval is from the percentiles
// of a bootstrap that draws within each task (Agarwal and others, 2021).
Estimate stratified_interquartile_mean(const std::vector<std::vector<double>>& scores);

// With Clopper and Pearson's interval. A tie may count as half a success.
Estimate proportion(double successes, size_t trials);

}  // namespace helmholtz
