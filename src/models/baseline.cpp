#include "models/baseline.h"

#include <cmath>
#include <map>
#include <numbers>
#include <numeric>

#include "core/limits.h"

namespace helmholtz {
namespace {

double log_beta(double a, double b) { return std::lgamma(a) + std::lgamma(b) - std::lgamma(a + b); }

// With 0 `rows` the means are taken as they are: the generator's are exact, and a table's smoothed.
double independent_log_likelihood(std::span<const double> means, size_t rows,
                                  const DataRows& examples) {
  std::vector<double> if_off;
  std::vector<double> logits;
  for (const double mean : means) {
    const double probability = kHalfCount.smooth(mean, rows > 0 ? rows : kMaxRows);
    if_off.push_back(std::log1p(-probability));
    logits.push_back(std::log(probability) - if_off.back());
  }
  const auto count = double(examples.states.rows);
  double sum = examples.counted.rows > 0 ? 0 : count * std::reduce(if_off.begin(), if_off.end());
  for (size_t r = 0; r < examples.counted.rows; ++r)
    for_each_one(examples.counted.row(r), [&](size_t unit) {
      sum += if_off[unit] + (get_bit(examples.states[r], unit) ? logits[unit] : 0);
    });
  for (size_t r = 0; r < examples.states.rows && examples.counted.rows == 0; ++r)
    for_each_one(examples.states.row(r), [&](size_t unit) { sum += logits[unit]; });
  return sum / count;
}

}  // namespace

PriorRows pooled_prior(std::span<const double> means, size_t rows, double count) {
  const double mean = std::reduce(means.begin(), means.end()) / double(means.size());
  return {count, kHalfCount.smooth(mean, rows * means.size())};
}

PriorRows prior_for(const Profile& profile, double count) {
  return profile.coding ? PriorRows{count, 0.5}
                        : pooled_prior(profile.means, profile.training_rows, count);
}

// Under the prior Beta(a, b), a column with k ones in n rows has the likelihood
// B(a + k, b + n - k) / B(a, b).
double likeliest_prior_rows(std::span<const double> means, size_t rows) {
  std::map<double, double> columns_by_ones;
  for (const double mean : means) ++columns_by_ones[std::round(mean * double(rows))];
  const double mean = pooled_prior(means, rows, 1).mean;
  const auto log_likelihood = [&](double count) {
    const double a = count * mean;
    const double b = count - a;
    double sum = 0;
    for (const auto& [ones, columns] : columns_by_ones)
      sum += columns * (log_beta(a + ones, b + double(rows) - ones) - log_beta(a, b));
    return sum;
  };
  double count = 1;
  while (count < 1024 && log_likelihood(2 * count) > log_likelihood(count)) count *= 2;
  return count;
}

double baseline_log_likelihood(const Profile& profile, const Examples& examples, size_t rows) {
  if (profile.whitens())
    return -std::reduce(examples.baseline_costs.begin(),
                        examples.baseline_costs.begin() + ptrdiff_t(rows), 0.0) /
           double(rows);
  double offset = 0;
  for (size_t r = 0; r < rows; ++r) offset += examples.cost_offset(r) / double(rows);
  return independent_log_likelihood(profile.means, profile.coding ? 0 : profile.training_rows,
                                    examples.rows().slice(0, rows)) -
         offset * std::numbers::ln2;
}

}  // namespace helmholtz
