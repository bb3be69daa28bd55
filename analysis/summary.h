// One figure over the seeds of each variant, and the variants compared.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/selection.h"

namespace helmholtz {

struct VariantSummary {
  std::string label;
  size_t seeds = 0;
  size_t finished = 0;
  size_t measured = 0;  // of the finished, those that have the figure
  size_t diverged = 0;  // these count as failures
  Description values;
  double optimum = kNotANumber;
  std::map<std::string, Measured> ensembles = {};  // evaluations of the mixture of its seeds

  size_t judged = 0;  // seeds that either succeeded or failed
  size_t successes = 0;
  size_t reached = 0;  // seeds that met the criterion at some evaluation
  double median_steps = kNotANumber;
  double cpu_seconds = kNotANumber;  // the median of the finished runs

  size_t unfinished() const { return seeds - finished - diverged; }
};

// All but its ensembles, and what a target decides.
VariantSummary summarise_variant(const Survey& survey, const Metric& metric, size_t variant);

// Of `variant` against `baseline`, paired by seed.
struct Comparison {
  size_t variant = 0;
  size_t baseline = 0;
  size_t pairs = 0;  // in which both have a value
  Estimate difference;
  Estimate improvement;  // the share of seeds on which it is better; diverging is worst
};

// Nothing if their figures are of different things.
std::optional<Comparison> compare(const Survey& survey, const Metric& metric, size_t variant,
                                  size_t baseline);

struct Summary {
  Metric metric;
  std::string success;  // what counts as one; empty if nothing does
  std::vector<VariantSummary> variants;
  std::vector<Comparison> comparisons;  // all pairs of a few variants, else each with the first
  Selection selection;
  Estimate best_on_validation;  // the chosen variant's medians
  Estimate best_on_test;

  const VariantSummary* best() const {
    return selection.chosen_by ? &variants[selection.ranking[0]] : nullptr;
  }
};

// With a `target`, success is reaching it. Otherwise, on bars, it is recovering the structure.
Summary summarise(const Survey& survey, const Metric& metric, std::optional<double> target);

}  // namespace helmholtz
