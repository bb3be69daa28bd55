#include "analysis/summary.h"

#include <fmt/format.h>

#include <cmath>

#include "store/ensembles.h"

namespace helmholtz {
namespace {

constexpr size_t kMostVariantsForAllPairs = 6;

struct Goal {
  Metric metric;
  double target;

  bool met_by(double value) const {
    return metric.kind().as_cost(value) <= metric.kind().as_cost(target);
  }

  double first_step(const History& history) const {
    const History::Column* column = history.find(metric.figure.name);
    for (size_t row = 0; column != nullptr && row < history.steps.size(); ++row) {
      if (met_by(column->values[row])) return double(history.steps[row]);
    }
    return INFINITY;
  }
};

void judge(std::span<const RunRecord> runs, const Goal& goal, VariantSummary& summary) {
  std::vector<double> steps;
  for (const RunRecord& run : runs) {
    const double value = goal.metric.of(run);
    if (std::isnan(value) && run.state != RunState::diverged) continue;
    summary.successes += goal.met_by(value) ? 1 : 0;
    steps.push_back(goal.first_step(run.history));
  }
  summary.judged = steps.size();
  std::ranges::sort(steps);
  summary.reached = size_t(std::ranges::find(steps, INFINITY) - steps.begin());
  // Seeds that never got there count as slowest, so there is a median only if most did.
  if (2 * summary.reached > steps.size()) {
    summary.median_steps = median_of(steps);
  }
}

}  // namespace

VariantSummary summarise_variant(const Survey& survey, const Metric& metric, size_t variant) {
  const std::span<const RunRecord> runs = survey.runs_of(variant);
  VariantSummary row{survey.study.variants[variant].label(), runs.size()};
  std::vector<double> seconds;
  for (const RunRecord& run : runs) {
    if (run.state == RunState::finished && run.cpu_seconds > 0) seconds.push_back(run.cpu_seconds);
    row.finished += run.state == RunState::finished ? 1 : 0;
    row.diverged += run.state == RunState::diverged ? 1 : 0;
  }
  const std::vector<double> values = metric.values_in(runs);
  row.measured = values.size();
  row.values = describe_sample(values);
  row.optimum =
      known_optimum(metric.figure.name, metric.role, survey.study.variants[variant].settings.data);
  row.cpu_seconds = describe_sample(seconds).median.value;
  return row;
}

std::optional<Comparison> compare(const Survey& survey, const Metric& metric, size_t variant,
                                  size_t baseline) {
  if (!metric.can_compare(variant, baseline)) return std::nullopt;
  const auto cost = [&](const RunRecord& run) { return metric.cost_of(run); };
  std::vector<double> differences;
  double wins = 0;
  size_t contests = 0;
  const std::span<const RunRecord> others = survey.runs_of(baseline);
  for (const RunRecord& ours : survey.runs_of(variant)) {
    const auto match = std::ranges::lower_bound(others, ours.seed, {}, &RunRecord::seed);
    if (match == others.end() || match->seed != ours.seed) continue;
    const RunRecord& theirs = *match;
    if (std::isnan(cost(ours)) || std::isnan(cost(theirs))) continue;
    ++contests;
    wins += cost(ours) == cost(theirs) ? 0.5 : double(cost(ours) < cost(theirs));
    if (const double gap = metric.of(ours) - metric.of(theirs); !std::isnan(gap))
      differences.push_back(gap);
  }
  return Comparison{
      variant, baseline, differences.size(), describe_sample(differences).mean,
      metric.kind().better == Better::neither ? Estimate{} : proportion(wins, contests)};
}

Summary summarise(const Survey& survey, const Metric& metric, std::optional<double> target) {
  const Better better = metric.kind().better;
  if (target && better == Better::neither)
    refuse("--target: neither a higher nor a lower {} is better", metric.figure.name);
  const auto structure =
      find_metric(survey, "structure_found",
                  [](const std::string& source, DataRole) { return source == "valid"; });
  Summary summary{metric};
  for (size_t v = 0; v < survey.study.variants.size(); ++v) {
    const StudyVariant& variant = survey.study.variants[v];
    VariantSummary row = summarise_variant(survey, metric, v);
    row.ensembles = current_ensembles(survey, v);
    if (target) {
      summary.success = fmt::format("{} {} {}", metric.figure.key(),
                                    better == Better::higher ? "at least" : "at most", *target);
      judge(survey.runs_of(v), {metric, *target}, row);
    } else if (variant.settings.data.train == kBars) {
      summary.success = "all bars and an orientation unit found";
      judge(survey.runs_of(v), {structure.value_or(Metric{}), 1}, row);
    }
    summary.variants.push_back(row);
  }
  const size_t count = summary.variants.size();
  for (size_t baseline = 0; baseline < (count <= kMostVariantsForAllPairs ? count : 1);
       ++baseline) {
    for (size_t v = baseline + 1; v < count; ++v) {
      if (const auto comparison = compare(survey, metric, v, baseline))
        summary.comparisons.push_back(*comparison);
    }
  }
  const Selection& selection = summary.selection = select_variant(survey, metric);
  const auto median_of_best = [&](const std::optional<Metric>& by) {
    return by ? describe_sample(by->values_in(survey.runs_of(selection.ranking[0]))).median
              : Estimate{};
  };
  summary.best_on_validation = median_of_best(selection.chosen_by);
  summary.best_on_test = median_of_best(selection.tested_by);
  return summary;
}

}  // namespace helmholtz
