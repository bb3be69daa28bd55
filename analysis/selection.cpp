#include "analysis/selection.h"

#include <cmath>
#include <numeric>

#include "analysis/statistics.h"

namespace helmholtz {
namespace {

// The median cost, and for equal ones the share of seeds that diverged.
std::pair<double, double> standing_of(std::span<const RunRecord> runs, const Metric& metric) {
  std::vector<double> costs;
  for (const RunRecord& run : runs) {
    if (const double cost = metric.cost_of(run); !std::isnan(cost)) costs.push_back(cost);
  }
  if (costs.empty()) return {INFINITY, 1};
  std::ranges::sort(costs);
  return {median_of(costs), double(std::ranges::count(costs, INFINITY)) / double(costs.size())};
}

bool covers_every_finished_run(const Survey& survey, const Metric& metric) {
  return std::ranges::none_of(survey.runs, [&](const RunRecord& run) {
    return run.state == RunState::finished && std::isnan(metric.of(run));
  });
}

}  // namespace

Selection select_variant(const Survey& survey, const Metric& reported) {
  Selection selection{std::vector<size_t>(survey.study.variants.size())};
  std::iota(selection.ranking.begin(), selection.ranking.end(), 0);
  selection.obstacle = "there is no validation figure to choose by";
  for (const std::string& name :
       {reported.figure.name, common_criterion(survey),
        criterion_of(survey.study.variants[0].settings).figure, std::string("free_energy")}) {
    if (selection.chosen_by || kind_of(name).better == Better::neither) continue;
    const auto metric = reported.role == DataRole::valid && name == reported.figure.name
                            ? reported
                            : find_metric(survey, name, [](auto&, DataRole role) {
                                return role == DataRole::valid;
                              });
    if (!metric) continue;
    if (metric->can_compare_all() && covers_every_finished_run(survey, *metric)) {
      selection.chosen_by = metric;
    } else {
      selection.obstacle =
          metric->can_compare_all()
              ? "some of their finished runs lack the validation figure"
              : "their validation figures are of different data, spaces or requests";
    }
  }
  if (!selection.chosen_by) return selection;

  std::vector<std::pair<double, double>> standings;
  for (const size_t variant : selection.ranking)
    standings.push_back(standing_of(survey.runs_of(variant), *selection.chosen_by));
  if (!std::isfinite(std::ranges::min(standings).first))
    return {selection.ranking, std::nullopt, "none has a result for most of its seeds"};
  std::ranges::stable_sort(selection.ranking, {},
                           [&](size_t variant) { return standings[variant]; });
  selection.obstacle.clear();
  selection.tested_by = is_test_data(reported.role)
                            ? reported
                            : find_metric(survey, reported.figure.name, [](auto&, DataRole role) {
                                return role == DataRole::test;
                              });
  return selection;
}

}  // namespace helmholtz
