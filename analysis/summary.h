// One figure over the seeds of each variant, and the variants compared.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/statistics.h"
#include "store/survey.h"

namespace helmholtz {

struct Metric {
  std::string source;  // a key of Results
  Figure figure;       // without a value
  std::string split;   // in words

  bool higher_is_better() const { return helmholtz::higher_is_better(figure.name); }
  double of(const RunRecord& run) const;
};

// `wanted` is NAME or SOURCE/NAME, or empty for the figure that the runs were judged by.
Metric choose_metric(const Survey& survey, const std::string& wanted);

// The best that any model could do, where the data comes from the generator.
double known_optimum(const Metric& metric, const DataSettings& data);

struct VariantSummary {
  std::string label;
  size_t seeds = 0;
  size_t finished = 0;
  size_t measured = 0;  // of the finished, those that have the figure
  size_t diverged = 0;  // these count as failures
  Description values;
  double optimum = kNotANumber;
  size_t judged = 0;  // seeds that either succeeded or failed
  size_t successes = 0;
  size_t reached = 0;  // seeds that met the criterion at some evaluation
  double median_steps = kNotANumber;

  size_t unfinished() const { return seeds - finished - diverged; }
};

// Of `variant` against `baseline`, paired by seed.
struct Comparison {
  size_t variant = 0;
  size_t baseline = 0;
  size_t pairs = 0;  // in which both have a value
  Estimate difference;
  Estimate improvement;  // the share of seeds on which it is better; diverging is worst
};

Comparison compare(const Survey& survey, const Metric& metric, size_t variant, size_t baseline);

struct Summary {
  Metric metric;
  std::string success;  // what counts as one; empty if nothing does
  std::vector<VariantSummary> variants;
  std::vector<Comparison> comparisons;  // all pairs of a few variants, else each with the first
};

// With a `target`, success is reaching it. Otherwise, on bars, it is recovering the structure.
Summary summarise(const Survey& survey, const Metric& metric, std::optional<double> target);

}  // namespace helmholtz
