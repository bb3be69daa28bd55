// One stored figure, as it is looked up in every run of a study.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "store/survey.h"

namespace helmholtz {

struct Metric {
  std::string source;  // a key of the runs' results
  Figure figure;       // without a value
  std::string split;   // in words
  DataRole role = DataRole::other;
  // For each variant, what most of its runs' figures are figures of; empty if none has one.
  std::vector<std::string> bases = {};

  FigureKind kind() const { return kind_of(figure.name); }

  // NaN for a run that lacks the figure, or has it on another basis than the other seeds.
  double of(const RunRecord& run) const;
  std::vector<double> values_in(std::span<const RunRecord> runs) const;

  // Lower is better, and a run that diverged is worst.
  double cost_of(const RunRecord& run) const;

  bool can_compare(size_t variant, size_t other) const;
  bool can_compare_all() const;
};

// The figure from the source that most runs have, and of those the most thorough, among the sources
// for which `allowed` holds. Nothing if no run has it.
std::optional<Metric> find_metric(
    const Survey& survey, const std::string& name,
    const std::function<bool(const std::string& source, DataRole role)>& allowed);

// The figure that every variant's runs were judged by.
std::string common_criterion(const Survey& survey);

// `wanted` is NAME or SOURCE/NAME, or empty for the common criterion. Training data is a source
// only if it is named, or if there is no other.
Metric choose_metric(const Survey& survey, const std::string& wanted);

// The best that any model could do, where the data comes from the generator.
double known_optimum(const std::string& figure, DataRole role, const DataSettings& data);

}  // namespace helmholtz
