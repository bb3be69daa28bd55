#include "models/baseline.h"

#include <cmath>
#include <map>
#include <numbers>
#include <numeric>

#include "core/limits.h"

namespace helmholtz {
namespace {

double log_beta(double a, double b) { return std::lgamma(a) + std::lgamma(b) - std::lgamma(a + b); }

// With 0 `rows` the means are exact, as the generator's are.
double independent_log_likelihood(std::span<const double> means, size_t rows, ConstBits examples) {
  double all_off = 0;
  std::vector<double> logits;
  for (const double mean : means) {
    const double probability = kHalfCount.smooth(mean, rows > 0 ? rows : kMaxRows);
    all_off += std::log1p(-probability);
    logits.push_back(std::log(probability) - std::log1p(-probability));
  }
  double sum = 0;
  for (size_t r = 0; r < examples.rows; ++r)
    for_each_one(examples.row(r), [&](size_t column) { sum += logits[column]; });
  return all_off + sum / double(examples.rows);
}

}  // namespace

PriorRows pooled_prior(std::span<const double> means, size_t rows, double count) {
  const double mean = std::reduce(means.begin(), means.end()) / double(means.size());
  return {count, kHalfCount.smooth(mean, rows * means.size())};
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
  return independent_log_likelihood(profile.means, profile.training_rows,
                                    examples.bits.view().slice(0, rows)) -
         offset * std::numbers::ln2;
}

}  // namespace helmholtz
