#include "analysis/metric.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <numbers>
#include <set>

#include "core/numbers.h"
#include "core/text.h"
#include "data/bars.h"
#include "models/family.h"

namespace helmholtz {
namespace {

// Stored evaluations were asked for on purpose, so they come first, the most thorough leading,
// which is an annealed one. Of the run's own results it is the validation split's, so that the test
// split shows only if asked for.
auto precedence(const std::string& source) {
  const std::vector<std::string> parts = split(source, "-");
  return std::tuple(parts.size() > 1, (parts[0] == "valid") == (parts.size() == 1),
                    -ptrdiff_t(parts.size()),
                    parts.size() > 1 ? to_number(parts[1]).value_or(HUGE_VAL) : 0);
}

std::string split_in_words(const std::string& source, DataRole role, const DataSettings& data) {
  const std::vector<std::string> parts = split(source, "-");
  std::string words = role == DataRole::test ? "the test split" : "the data " + parts[0];
  if (role == DataRole::train) words = "the training data";
  if (role == DataRole::valid)
    words = validates_on_generator(data) ? "the generator's draws" : "the validation split";
  return parts.size() > 1 ? fmt::format("{} (evaluation {})", words, source) : words;
}

std::string commonest_basis(std::span<const RunRecord> runs, const Metric& metric) {
  std::map<std::string, size_t> counts{{"", 0}};
  for (const RunRecord& run : runs) {
    const auto found = run.results.find(metric.source);
    if (found != run.results.end() &&
        find_figure(found->second.figures, metric.figure.name) != nullptr)
      ++counts[found->second.basis.for_figure(metric.figure.name)];
  }
  return std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; })
      ->first;
}

}  // namespace

double Metric::of(const RunRecord& run) const {
  const auto found = run.results.find(source);
  if (found == run.results.end() ||
      found->second.basis.for_figure(figure.name) != bases[run.variant])
    return kNotANumber;
  return value_of(found->second.figures, figure.name);
}

std::vector<double> Metric::values_in(std::span<const RunRecord> runs) const {
  std::vector<double> values;
  for (const RunRecord& run : runs) {
    if (const double value = of(run); !std::isnan(value)) values.push_back(value);
  }
  return values;
}

double Metric::cost_of(const RunRecord& run) const {
  return run.state == RunState::diverged ? INFINITY : kind().as_cost(of(run));
}

bool Metric::can_compare(size_t variant, size_t other) const {
  return bases[variant] == bases[other] || bases[variant].empty() || bases[other].empty();
}

bool Metric::can_compare_all() const {
  std::set<std::string> distinct(bases.begin(), bases.end());
  distinct.erase("");
  return distinct.size() <= 1;
}

std::optional<Metric> find_metric(
    const Survey& survey, const std::string& name,
    const std::function<bool(const std::string& source, DataRole role)>& allowed) {
  struct Offer {
    Figure figure;
    DataRole role = DataRole::other;
    size_t runs = 0;
  };
  std::map<std::string, Offer> offers;  // by source
  std::set<std::string> barred;         // one file may be the training data of just some variants
  for (const RunRecord& run : survey.runs) {
    for (const auto& [source, measured] : run.results) {
      if (!allowed(source, measured.basis.role)) barred.insert(source);
      if (const Figure* figure = find_figure(measured.figures, name))
        offers[source] = {*figure, measured.basis.role, offers[source].runs + 1};
    }
  }
  std::erase_if(offers, [&](const auto& offer) { return barred.contains(offer.first); });
  if (offers.empty()) return std::nullopt;
  const auto& [source, offer] = *std::ranges::max_element(offers, {}, [](const auto& entry) {
    return std::pair(entry.second.runs, precedence(entry.first));
  });
  Metric metric{source, offer.figure,
                split_in_words(source, offer.role, survey.study.variants[0].settings.data),
                offer.role};
  for (size_t v = 0; v < survey.study.variants.size(); ++v)
    metric.bases.push_back(commonest_basis(survey.runs_of(v), metric));
  return metric;
}

// Where the variants are judged by different figures, the free energy is the one that all have.
std::string common_criterion(const Survey& survey) {
  for (const StudyVariant& variant : survey.study.variants) {
    if (criterion_of(variant.settings).final_figure == "free_energy") return "free_energy";
  }
  return criterion_of(survey.study.variants[0].settings).final_figure;
}

Metric choose_metric(const Survey& survey, const std::string& wanted) {
  const size_t slash = wanted.find('/');
  const std::string named = slash == std::string::npos ? "" : wanted.substr(0, slash);
  const std::string name =
      wanted.empty() || wanted.ends_with('/') ? common_criterion(survey) : wanted.substr(slash + 1);
  for (const bool last_resort : {false, true}) {
    const auto metric = find_metric(survey, name, [&](const std::string& source, DataRole role) {
      return named.empty() ? role != DataRole::train || last_resort : source == named;
    });
    if (metric) return *metric;
  }
  std::set<std::string> names;
  std::set<std::string> sources;
  for (const RunRecord& run : survey.runs) {
    for (const auto& [source, measured] : run.results) {
      sources.insert(source);
      for (const Figure& figure : measured.figures) names.insert(figure.name);
    }
  }
  const std::vector<StudyVariant>& variants = survey.study.variants;
  if (names.empty()) {
    return {"valid",
            {name, "", 0},
            split_in_words("valid", DataRole::valid, variants[0].settings.data),
            DataRole::valid,
            std::vector<std::string>(variants.size())};
  }
  refuse("--metric: no run has '{}'. The figures are {}; as in {}/{}, they can be taken from {}",
         excerpt(wanted), fmt::join(names, ", "), *sources.rbegin(), *names.begin(),
         fmt::join(sources, ", "));
}

double known_optimum(const std::string& figure, DataRole role, const DataSettings& data) {
  const bool generated = (role == DataRole::valid && validates_on_generator(data)) ||
                         (role == DataRole::test && data.test == kBars);
  if (!generated) return kNotANumber;
  const double bits = BarsGenerator(data.bars, data.seed).optimum();
  if (figure == "free_energy") return bits;
  return figure.ends_with("log_likelihood") ? -bits * std::numbers::ln2 : kNotANumber;
}

}  // namespace helmholtz
