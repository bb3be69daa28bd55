// The top of the report: the answer, and the figures over seeds and variants.
#include <fmt/format.h>

#include <cmath>
#include <set>

#include "analysis/report/report.h"
#include "analysis/summary_tables.h"
#include "core/numbers.h"
#include "core/text.h"
#include "models/family.h"

namespace helmholtz {
namespace {

constexpr size_t kMostPoints = 200;
constexpr size_t kMostRows = 40;

std::string axis_title(const std::string& name, const std::string& unit) {
  return figure_in_words(name) + (unit.empty() ? "" : " (" + unit + ")");
}

std::string result_in_words(const Summary& summary, const VariantSummary& variant) {
  std::string text = variant.measured > 1
                         ? fmt::format("Over {} seeds, the median ", variant.measured)
                         : "From one seed, the ";
  text += fmt::format("{}, is {}", in_words(summary.metric), in_words(variant.values.median));
  text += std::isnan(variant.optimum)
              ? "."
              : fmt::format("; the optimum is {}.", readable(variant.optimum));
  if (variant.judged > 0)
    text += fmt::format(" Success ({}) came on {} of {}.", summary.success, variant.successes,
                        counted(variant.judged, "seed"));
  return text;
}

std::string lead_in_words(const Survey& survey, const Summary& summary) {
  const auto& [order, chosen_by, obstacle, tested_by] = summary.selection;
  if (!chosen_by || order.size() < 2) return "";
  const Estimate lead =
      compare(survey, *chosen_by, order[0], order[1]).value_or(Comparison{}).difference;
  if (std::isnan(lead.value)) return "";
  return fmt::format(" On validation, its mean difference from the next, {}, is {}{}.",
                     summary.variants[order[1]].label, in_words(lead),
                     lead.low * lead.high > 0 ? "" : ", so these seeds do not tell the two apart");
}

std::string the_answer(const Survey& survey, const Summary& summary) {
  if (std::ranges::max(summary.variants, {}, &VariantSummary::measured).measured == 0)
    return fmt::format("There is no result yet: {}.", count_states(survey.runs));
  std::string text = selection_in_words(summary);
  const VariantSummary* shown =
      summary.variants.size() == 1 ? summary.variants.data() : summary.best();
  if (shown != nullptr && shown->measured > 0)
    text += (text.empty() ? "" : " ") + result_in_words(summary, *shown) +
            lead_in_words(survey, summary);
  const bool all_finished =
      std::ranges::all_of(survey.runs, [](auto& run) { return run.state == RunState::finished; });
  return all_finished
             ? text
             : fmt::format("{} Not every run has a result: {}.", text, count_states(survey.runs));
}

Series learning_curve(std::span<const RunRecord> runs, const std::string& label,
                      const std::string& figure) {
  std::map<uint64_t, std::vector<double>> by_step;
  for (const RunRecord& run : runs) {
    const History::Column* column = run.history.find(figure);
    for (size_t row = 0; column != nullptr && row < column->values.size(); ++row) {
      by_step[run.history.steps[row]].push_back(column->values[row]);
    }
  }
  Series curve{label};
  size_t left = by_step.size();
  for (auto& [step, values] : by_step) {
    if (--left % divide_up(by_step.size(), kMostPoints) != 0) continue;
    std::ranges::sort(values);
    curve.x.push_back(double(step));
    curve.y.push_back({quantile(values, 0.5)});
    if (values.size() > 1)
      curve.y.back() = {quantile(values, 0.5), quantile(values, 0.1), quantile(values, 0.9)};
  }
  return curve;
}

void add_learning_curves(Page& page, const Survey& survey, const Summary& summary) {
  const std::vector<size_t>& order = summary.selection.ranking;
  const Settings& settings = survey.study.variants[order[0]].settings;
  const History::Column* column = nullptr;
  for (const std::string& name : {summary.metric.figure.name, criterion_of(settings).figure}) {
    for (const RunRecord& run : survey.runs)
      column = column != nullptr ? column : run.history.find(name);
  }
  if (column == nullptr) return;
  std::vector<Series> curves;
  for (size_t rank = 0; rank < std::min(order.size(), kMostSeries); ++rank) {
    curves.push_back(learning_curve(survey.runs_of(order[rank]),
                                    summary.variants[order[rank]].label, column->name));
  }
  std::erase_if(curves, [](const Series& curve) { return curve.x.empty(); });
  if (std::ranges::all_of(curves, [](const Series& curve) { return curve.x.size() == 1; }))
    page.paragraph("Each curve has only one point so far. A lower --eval-every gives more.");
  const double optimum = summary.metric.can_compare_all()
                             ? known_optimum(column->name, DataRole::valid, settings.data)
                             : kNotANumber;
  page.chart(
      "learning-curves",
      line_chart(curves, {"step", axis_title(column->name, column->unit), optimum}),
      fmt::format(
          "Learning curves, on {}{}.{}",
          validates_on_generator(settings.data)
              ? "the generator's draws"
              : (has_validation(settings.data) ? "the validation split" : "the training data"),
          order.size() > kMostSeries ? fmt::format(", of the {} {} variants", kMostSeries,
                                                   summary.best() != nullptr ? "best" : "first")
                                     : "",
          survey.study.seeds.size() > 1
              ? " The line is the median over seeds, and the band holds the middle 80% of them."
              : ""));
}

void add_final_values(Page& page, const Survey& survey, const Summary& summary) {
  std::vector<ChartRow> rows;
  for (const size_t v : summary.selection.ranking) {
    const VariantSummary& variant = summary.variants[v];
    if (variant.measured == 0 || rows.size() == kMostRows) continue;
    rows.push_back({summary.variants.size() > 1 ? variant.label : "", variant.values.median,
                    summary.metric.values_in(survey.runs_of(v))});
  }
  if (rows.empty()) return;
  Chart chart = row_chart(
      rows, {axis_title(summary.metric.figure.name, summary.metric.figure.unit), "",
             summary.metric.can_compare_all() ? summary.variants[0].optimum : kNotANumber});
  chart.numbers = {};
  for (const RunRecord& run : survey.runs) {
    chart.numbers.add_row({{"variant", summary.variants[run.variant].label},
                           {"seed", run.seed},
                           {"state", std::string(name_of(run.state))},
                           {summary.metric.figure.key(), summary.metric.of(run)}});
  }
  page.chart("final-values", chart,
             fmt::format("Final values, on {}. Each dot is a seed; the upright stroke is the "
                         "median, with its 95% interval from six seeds up.",
                         summary.metric.split));
}

// For each value of the option, each seed's mean over the variants that have it.
std::vector<ChartRow> effect_of(const std::string& option, const Survey& survey,
                                const Metric& metric) {
  std::map<std::string, std::vector<Tally>> by_value;
  for (const RunRecord& run : survey.runs) {
    const Assignments& swept = survey.study.variants[run.variant].swept;
    if (!swept.contains(option) || std::isnan(metric.of(run))) continue;
    std::vector<Tally>& seeds = by_value[swept.at(option)];
    seeds.resize(survey.study.seeds.size(), Tally(1));
    seeds[size_t(&run - survey.runs.data()) % seeds.size()].add_example(std::array{metric.of(run)});
  }
  std::vector<ChartRow> rows;
  for (const auto& [value, seeds] : by_value) {
    ChartRow& row = rows.emplace_back(ChartRow{value});
    for (const Tally& seed : seeds) {
      if (seed.count() > 0) row.values.push_back(seed.mean(0));
    }
    row.estimate = describe_sample(row.values).mean;
  }
  std::ranges::stable_sort(
      rows, {}, [](const ChartRow& row) { return to_number(row.label).value_or(INFINITY); });
  return rows;
}

void add_sweep_effects(Page& page, const Survey& survey, const Metric& metric) {
  std::set<std::string> options;
  for (const StudyVariant& variant : survey.study.variants) {
    for (const auto& [name, value] : variant.swept) options.insert(name);
  }
  const std::string title = axis_title(metric.figure.name, metric.figure.unit);
  for (const std::string& option : options) {
    std::vector<ChartRow> rows = effect_of(option, survey, metric);
    if (rows.size() < 2) continue;
    const std::string caption =
        fmt::format("The effect of --{}: the mean over finished seeds{}, with its 95% interval.",
                    option, options.size() > 1 ? " and over the other sweeps" : "");
    if (rows.size() > 2 && to_number(rows.back().label)) {
      Series series{option};
      for (const ChartRow& row : rows) {
        series.x.push_back(to_number(row.label).value_or(0));
        series.y.push_back(row.estimate);
      }
      const bool wide = series.x.front() > 0 && series.x.back() >= 30 * series.x.front();
      page.chart("effect-of-" + option, line_chart({series}, {option, title, kNotANumber, wide}),
                 caption);
    } else {
      rows.resize(std::min(rows.size(), kMostRows));
      for (ChartRow& row : rows) row.label.insert(0, option + "=");
      page.chart("effect-of-" + option, row_chart(rows, {title}), caption);
    }
  }
}

}  // namespace

void add_outcome(Page& page, const Survey& survey, const Summary& summary) {
  page.answer(the_answer(survey, summary));
  add_learning_curves(page, survey, summary);
  if (survey.runs.size() > 1) {
    page.heading("Seeds and variants");
    add_final_values(page, survey, summary);
    for (const auto& [title, table] : readable_tables(summary)) page.table(title, table);
    if (summary.metric.can_compare_all()) add_sweep_effects(page, survey, summary.metric);
  }
  Survey troubled = survey;
  std::erase_if(troubled.runs,
                [](const RunRecord& run) { return run.state == RunState::finished; });
  std::ranges::stable_sort(troubled.runs, std::greater(), &RunRecord::state);
  if (!troubled.runs.empty())
    page.table("Runs without a result", status_table(troubled, Format::table));
}

}  // namespace helmholtz
