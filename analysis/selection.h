// Choosing the best variant. Only validation data has a say, and the test figure is then that of
// what was chosen.
#pragma once

#include "analysis/metric.h"
#include "analysis/statistics.h"

namespace helmholtz {

struct Selection {
  std::vector<size_t> ranking;  // from best to worst, or in the study's order if none was chosen
  std::optional<Metric> chosen_by;
  std::string obstacle;  // why none was chosen
  std::optional<Metric> tested_by;
};

// Variants rank by their median over seeds, in which a seed that diverged counts as worst. They are
// ranked by the `reported` figure if the validation split has it.
Selection select_variant(const Survey& survey, const Metric& reported);

}  // namespace helmholtz
