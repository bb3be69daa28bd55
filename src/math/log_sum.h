#pragma once

#include <cmath>
#include <limits>
#include <span>

namespace helmholtz {

// Sums importance weights that are given as logarithms, in constant memory and without overflow.
class LogSum {
 public:
  void add(double log_weight) {
    if (log_weight > largest_) {
      const double shrink = std::exp(largest_ - log_weight);
      sum_ *= shrink;
      squares_ *= shrink * shrink;
      largest_ = log_weight;
    }
    if (log_weight < largest_ - kNegligible) return;
    const double weight = std::exp(log_weight - largest_);
    sum_ += weight;
    squares_ += weight * weight;
  }

  double log() const { return largest_ + std::log(sum_); }
  double effective_samples() const { return sum_ * sum_ / squares_; }

 private:
  static constexpr double kNegligible = 40;

  double largest_ = -std::numeric_limits<double>::infinity();
  double sum_ = 0;
  double squares_ = 0;
};

inline double log_mean(std::span<const double> logs) {
  LogSum sum;
  for (const double value : logs) sum.add(value);
  return sum.log() - std::log(logs.size());
}

}  // namespace helmholtz
