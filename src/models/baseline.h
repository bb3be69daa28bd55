// The plainest models: independent bits, which a machine starts from, and one Gaussian.
#pragma once

#include <span>
#include <vector>

#include "data/profile.h"

namespace helmholtz {

// A Beta prior on each column's probability, as made-up rows that are added to the real ones.
struct PriorRows {
  double count = 0;
  double mean = 0;  // the share of ones in them

  // The posterior mean of a column whose mean over `rows` real rows is `column_mean`.
  double smooth(double column_mean, size_t rows) const {
    return (column_mean * double(rows) + mean * count) / (double(rows) + count);
  }
};

// Half a one and half a zero for each column.
constexpr PriorRows kHalfCount{1, 0.5};

// `count` rows that have the mean of all the columns.
PriorRows pooled_prior(std::span<const double> means, size_t rows, double count);

// The same for a run's data. The decisions of a table have no common mean, so there it is a half.
PriorRows prior_for(const Profile& profile, double count);

// The number of pooled rows, from 1 to 1,024, under which the columns' sums are likeliest
// (empirical Bayes). It is large where the columns are alike, and 1 where they have nothing in
// common.
double likeliest_prior_rows(std::span<const double> means, size_t rows);

// The mean over the first `rows` examples, in nats. Bits have the training rows' means with a half
// count added, and whitened rows the unit Gaussian, which whitening has fitted to the training
// rows.
double baseline_log_likelihood(const Profile& profile, const Examples& examples, size_t rows);

}  // namespace helmholtz
