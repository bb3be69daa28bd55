// What each sweep does once the others are tuned, and what quality costs.
#include <fmt/format.h>

#include <cmath>
#include <set>

#include "analysis/report/report.h"
#include "analysis/summary_tables.h"
#include "core/numbers.h"

namespace helmholtz {
namespace {

using SweptValues = std::map<std::string, std::set<std::string>>;

// Of the options that take more than one.
SweptValues swept_values(const Survey& survey) {
  SweptValues values;
  for (const StudyVariant& variant : survey.study.variants) {
    for (const auto& [name, value] : variant.swept) values[name].insert(value);
  }
  std::erase_if(values, [](const auto& entry) { return entry.second.size() < 2; });
  return values;
}

bool are_numbers(const std::set<std::string>& values) {
  return std::ranges::all_of(values, [](auto& value) { return to_number(value).has_value(); });
}

// The sweep whose values get a colour each: one of words, such as the algorithm.
std::string option_of_kinds(const SweptValues& swept) {
  for (const auto& [name, values] : swept) {
    if (!are_numbers(values) && values.size() <= kMostSeries) return name;
  }
  return "";
}

std::string value_in(const StudyVariant& variant, const std::string& option) {
  return variant.swept.contains(option) ? variant.swept.at(option) : "";
}

// For each kind and each value of the option, the variant that validation ranks highest.
std::map<std::string, std::map<std::string, size_t>> best_variants(const Survey& survey,
                                                                   const Summary& summary,
                                                                   const std::string& kinds,
                                                                   const std::string& option) {
  std::map<std::string, std::map<std::string, size_t>> best;
  for (const size_t v : summary.selection.ranking) {
    const StudyVariant& variant = survey.study.variants[v];
    if (summary.variants[v].measured > 0 && variant.swept.contains(option))
      best[value_in(variant, kinds)].emplace(variant.swept.at(option), v);
  }
  return best;
}

// Values that are nearer to even ratios than to even steps, as rates always are.
bool wants_logarithms(const std::string& option, const std::set<double>& values) {
  const double low = *values.begin();
  const double high = *values.rbegin();
  const double middle = (*std::next(values.begin(), ptrdiff_t(values.size() / 2)) +
                         *std::next(values.begin(), ptrdiff_t((values.size() - 1) / 2))) /
                        2;
  return low > 0 && (option.ends_with("rate") || high >= 30 * low ||
                     (high >= 4 * low && middle < (std::sqrt(low * high) + (low + high) / 2) / 2));
}

Chart curves_over(const std::string& option, const std::string& kinds, const Survey& survey,
                  const Summary& summary) {
  std::vector<Series> curves;
  std::set<double> all;
  for (const auto& [kind, variants] : best_variants(survey, summary, kinds, option)) {
    std::map<double, size_t> in_order;
    for (const auto& [value, v] : variants) in_order[parse_number(value)] = v;
    Series& curve = curves.emplace_back(Series{kinds.empty() ? option : label_of({{kinds, kind}})});
    for (const auto& [x, v] : in_order) {
      all.insert(x);
      curve.x.push_back(x);
      curve.y.push_back(summary.variants[v].values.mean);
    }
  }
  if (all.size() < 2) return {};
  return line_chart(curves, {option, axis_title(summary.metric.figure), kNotANumber,
                             wants_logarithms(option, all)});
}

Chart rows_for(const std::string& option, const Survey& survey, const Summary& summary) {
  const std::map<std::string, size_t> best = best_variants(survey, summary, "", option)[""];
  std::vector<ChartRow> rows;
  for (const size_t v : summary.selection.ranking) {
    const auto found = best.find(value_in(survey.study.variants[v], option));
    if (found == best.end() || found->second != v || rows.size() == kMostRows) continue;
    Assignments others = survey.study.variants[v].swept;
    others.erase(option);
    rows.push_back(
        {option + '=' + found->first + (others.empty() ? "" : ", at " + label_of(others)),
         summary.variants[v].values.mean, summary.metric.values_in(survey.runs_of(v))});
  }
  return rows.size() < 2 ? Chart() : row_chart(rows, {axis_title(summary.metric.figure)});
}

}  // namespace

void add_sweep_effects(Page& page, const Survey& survey, const Summary& summary) {
  const SweptValues swept = swept_values(survey);
  if (swept.size() > 1 && !summary.selection.chosen_by) return;  // the answer has said why
  const std::string kinds = option_of_kinds(swept);
  bool has_heading = false;
  for (const auto& [option, values] : swept) {
    const bool by_kind = are_numbers(values) && !kinds.empty();
    const Chart chart = are_numbers(values) ? curves_over(option, kinds, survey, summary)
                                            : rows_for(option, survey, summary);
    if (chart.svg.empty()) continue;
    if (!std::exchange(has_heading, true)) page.heading("What each setting does");
    page.chart(
        "effect-of-" + option, chart,
        fmt::format(
            "The effect of --{}{}, on {}: the mean over finished seeds, with its 95% interval.{}",
            option, by_kind ? " for each --" + kinds : "", summary.metric.split,
            swept.size() > (by_kind ? 2U : 1U) ? " Each value has the other sweeps at their best "
                                                 "for it, as chosen on validation data."
                                               : ""));
  }
}

void add_time_and_quality(Page& page, const Survey& survey, const Summary& summary) {
  const std::string kinds = option_of_kinds(swept_values(survey));
  std::map<std::string, Series> by_kind;
  Table numbers;
  for (size_t v = 0; v < summary.variants.size(); ++v) {
    const VariantSummary& variant = summary.variants[v];
    if (variant.measured == 0 || std::isnan(variant.cpu_seconds)) continue;
    Series& dots = by_kind[kinds.empty() ? "variants"
                                         : kinds + '=' + value_in(survey.study.variants[v], kinds)];
    dots.x.push_back(variant.cpu_seconds);
    dots.y.push_back(variant.values.mean);
    Cells cells{{"variant", variant.label}, {"median_cpu_seconds", variant.cpu_seconds}};
    add_estimate(cells, summary.metric.figure.key(), variant.values.mean);
    numbers.add_row(cells);
  }
  if (numbers.rows.size() < 2) return;
  std::vector<Series> series;
  std::set<double> times;
  for (const auto& [label, dots] : by_kind) {
    series.push_back({label, dots.x, dots.y, false});
    times.insert(dots.x.begin(), dots.x.end());
  }
  page.heading("Quality against processor time");
  Chart chart =
      line_chart(series, {"processor time of a run (seconds)", axis_title(summary.metric.figure),
                          kNotANumber, *times.rbegin() > 4 * *times.begin()});
  chart.numbers = numbers;
  page.chart("time-and-quality", chart,
             fmt::format("Each dot is a variant: its mean on {}, with its 95% interval, against "
                         "the median time of its runs.",
                         summary.metric.split));
}

}  // namespace helmholtz
