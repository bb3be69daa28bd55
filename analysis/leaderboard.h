// Methods against data sets: the best variant of each group is chosen on validation data, and
// reported on test data.
#pragma once

#include "analysis/summary.h"

namespace helmholtz {

struct Entrant {
  Survey survey;
  std::string name;  // of its folder

  // For a search's winner: the runs of all trials, and the values that won.
  std::vector<RunRecord> trials = {};
  std::string choice = {};
};

// One group on one data set.
struct Standing {
  size_t variants = 0;  // 0 if the group was not run on it
  size_t runs = 0;      // these three are of all its variants
  size_t diverged = 0;
  double cpu_seconds = 0;

  std::string obstacle;  // why no variant was chosen
  std::string chosen_by;
  double validation_median = kNotANumber;
  VariantSummary chosen;
  std::vector<double> values;  // by seed; NaN for one that diverged
  bool leads = false;          // no group has a better mean
};

struct DataSetColumn {
  std::string name;
  Metric metric;
  std::vector<Standing> standings;  // by group
};

// Over the data sets. A scaled value runs from 0 for a data set's worst run to 1 for its best.
struct Aggregate {
  size_t seeds = 0;  // taken from each data set
  Estimate plain;
  Estimate scaled;
};

struct Leaderboard {
  std::string grouped_by;
  std::vector<std::string> groups;
  std::vector<DataSetColumn> columns;
  std::vector<Aggregate> aggregates;  // by group, if there are several data sets
  std::vector<std::string> remarks;
};

// Variants are grouped by their values of the options `by`, or with none by their labels. Those of
// any study that has the same training and validation data share a column. `wanted` is as for
// `choose_metric`.
Leaderboard make_leaderboard(const std::vector<Entrant>& entrants,
                             const std::vector<std::string>& by, const std::string& wanted);

}  // namespace helmholtz
