#include "analysis/summary.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <numbers>
#include <set>

#include "core/numbers.h"
#include "core/text.h"
#include "data/bars.h"
#include "models/model.h"

namespace helmholtz {
namespace {

constexpr size_t kMostVariantsForAllPairs = 6;
constexpr std::string_view kStructure = "structure_found";

// Stored evaluations were asked for on purpose, so they come first, the most thorough leading. Of
// the run's own results it is the validation split's, so that the test split picks no variant
// unasked.
auto precedence(const std::string& source) {
  const std::vector<std::string> parts = split(source, "-");
  return std::tuple(parts.size() > 1, (parts[0] == "valid") == (parts.size() == 1),
                    -ptrdiff_t(parts.size()),
                    parts.size() > 1 ? to_number(parts[1]).value_or(0) : 0);
}

std::string split_in_words(const std::string& source, const DataSettings& data) {
  const std::vector<std::string> parts = split(source, "-");
  std::string words = parts[0] == "test" ? "the test split" : "the data " + parts[0];
  if (parts[0] == "valid")
    words = validates_on_generator(data) ? "the generator's draws" : "the validation split";
  return parts.size() > 1 ? fmt::format("{} (evaluation {})", words, source) : words;
}

struct Goal {
  Metric metric;
  double target;

  bool met_by(double value) const {
    return metric.higher_is_better() ? value >= target : value <= target;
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
    summary.median_steps = (steps[(steps.size() - 1) / 2] + steps[steps.size() / 2]) / 2;
  }
}

}  // namespace

double Metric::of(const RunRecord& run) const {
  const auto found = run.results.find(source);
  return found == run.results.end() ? kNotANumber : value_of(found->second, figure.name);
}

Metric choose_metric(const Survey& survey, const std::string& wanted) {
  // Where the variants are judged by different figures, the free energy is the one that all have.
  const Settings& first = survey.study.variants.front().settings;
  std::string name = criterion(first.model);
  for (const StudyVariant& variant : survey.study.variants) {
    if (criterion(variant.settings.model) == "free_energy") name = "free_energy";
  }
  const size_t slash = wanted.find('/');
  const std::string source = slash == std::string::npos ? "" : wanted.substr(0, slash);
  if (!wanted.empty() && !wanted.ends_with('/')) name = wanted.substr(slash + 1);

  std::map<std::string, std::pair<Figure, size_t>> offers;  // by source, with the runs that have it
  std::set<std::string> names;
  std::set<std::string> sources;
  for (const RunRecord& run : survey.runs) {
    for (const auto& [from, figures] : run.results) {
      sources.insert(from);
      for (const Figure& figure : figures) names.insert(figure.name);
      const Figure* figure = find_figure(figures, name);
      if (figure != nullptr && (source.empty() || from == source))
        offers[from] = {*figure, offers[from].second + 1};
    }
  }
  const auto best = std::ranges::max_element(offers, {}, [](const auto& offer) {
    return std::pair(offer.second.second, precedence(offer.first));
  });
  if (best != offers.end())
    return {best->first, best->second.first, split_in_words(best->first, first.data)};
  if (names.empty()) return {"valid", {name, "", 0}, split_in_words("valid", first.data)};
  refuse("--metric: no run has '{}'. The figures are {}; as in valid/{}, they can be taken from {}",
         excerpt(wanted), fmt::join(names, ", "), *names.begin(), fmt::join(sources, ", "));
}

double known_optimum(const Metric& metric, const DataSettings& data) {
  const bool generated = (metric.source.starts_with("valid") && validates_on_generator(data)) ||
                         (metric.source.starts_with("test") && data.test == kBars);
  if (!generated) return kNotANumber;
  const double bits = BarsGenerator(data.bars, data.seed).optimum();
  if (metric.figure.name == "free_energy") return bits;
  return metric.figure.name.ends_with("log_likelihood") ? -bits * std::numbers::ln2 : kNotANumber;
}

Comparison compare(const Survey& survey, const Metric& metric, size_t variant, size_t baseline) {
  const auto cost = [&](const RunRecord& run) {
    return run.state == RunState::diverged ? INFINITY
                                           : metric.of(run) * (metric.higher_is_better() ? -1 : 1);
  };
  std::vector<double> differences;
  double wins = 0;
  size_t contests = 0;
  for (size_t s = 0; s < survey.study.seeds.size(); ++s) {
    const RunRecord& ours = survey.runs_of(variant)[s];
    const RunRecord& theirs = survey.runs_of(baseline)[s];
    if (std::isnan(cost(ours)) || std::isnan(cost(theirs))) continue;
    ++contests;
    wins += cost(ours) == cost(theirs) ? 0.5 : double(cost(ours) < cost(theirs));
    if (const double gap = metric.of(ours) - metric.of(theirs); !std::isnan(gap))
      differences.push_back(gap);
  }
  return {variant, baseline, differences.size(), describe_sample(differences).mean,
          proportion(wins, contests)};
}

Summary summarise(const Survey& survey, const Metric& metric, std::optional<double> target) {
  Summary summary{metric};
  for (size_t v = 0; v < survey.study.variants.size(); ++v) {
    const StudyVariant& variant = survey.study.variants[v];
    VariantSummary row{label_of(variant.swept), survey.study.seeds.size()};
    std::vector<double> values;
    for (const RunRecord& run : survey.runs_of(v)) {
      if (!std::isnan(metric.of(run))) values.push_back(metric.of(run));
      row.finished += run.state == RunState::finished ? 1 : 0;
      row.diverged += run.state == RunState::diverged ? 1 : 0;
    }
    row.measured = values.size();
    row.values = describe_sample(values);
    row.optimum = known_optimum(metric, variant.settings.data);
    if (target) {
      summary.success = fmt::format("{} {} {}", metric.figure.key(),
                                    metric.higher_is_better() ? "at least" : "at most", *target);
      judge(survey.runs_of(v), {metric, *target}, row);
    } else if (variant.settings.data.train == kBars) {
      summary.success = "all bars and an orientation unit found";
      judge(survey.runs_of(v), {{"valid", {std::string(kStructure), "", 0}, ""}, 1}, row);
    }
    summary.variants.push_back(row);
  }
  const size_t count = summary.variants.size();
  for (size_t baseline = 0; baseline < (count <= kMostVariantsForAllPairs ? count : 1);
       ++baseline) {
    for (size_t v = baseline + 1; v < count; ++v)
      summary.comparisons.push_back(compare(survey, metric, v, baseline));
  }
  return summary;
}

}  // namespace helmholtz
