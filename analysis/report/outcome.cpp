// The top of the report: the answer, and the figures over seeds and variants.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <set>

#include "analysis/report/report.h"
#include "analysis/status_table.h"
#include "analysis/summary_tables.h"
#include "core/numbers.h"
#include "core/text.h"
#include "models/family.h"

namespace helmholtz {
namespace {

constexpr size_t kMostPoints = 200;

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

// The best variant, then the best for each value that is a word, and then the next best.
std::vector<size_t> variants_to_draw(const Survey& survey, const Summary& summary) {
  std::set<std::pair<std::string, std::string>> words;
  std::vector<size_t> shown;
  std::vector<size_t> others;
  for (const size_t v : summary.selection.ranking) {
    if (std::ranges::all_of(survey.runs_of(v), [](auto& run) { return run.history.steps.empty(); }))
      continue;
    bool is_first = shown.empty();
    for (const auto& entry : survey.study.variants[v].swept)
      is_first = (!to_number(entry.second) && words.insert(entry).second) || is_first;
    (is_first ? shown : others).push_back(v);
  }
  shown.insert(shown.end(), others.begin(), others.end());
  return {shown.begin(), shown.begin() + ptrdiff_t(std::min(shown.size(), kMostSeries))};
}

// One that the best variant recorded on its way, and if it can be that all the others did too.
const History::Column* figure_to_draw(const Survey& survey, const Summary& summary,
                                      const std::vector<size_t>& shown) {
  const auto column_of = [&](size_t variant, const std::string& name) -> const History::Column* {
    for (const RunRecord& run : survey.runs_of(variant)) {
      if (const History::Column* column = run.history.find(name)) return column;
    }
    return nullptr;
  };
  const std::string own = criterion_of(survey.study.variants[shown[0]].settings).figure;
  for (const std::string& name : {summary.metric.figure.name, common_criterion(survey), own}) {
    if (std::ranges::all_of(shown, [&](size_t v) { return column_of(v, name) != nullptr; }))
      return column_of(shown[0], name);
  }
  return column_of(shown[0], own);
}

void add_learning_curves(Page& page, const Survey& survey, const Summary& summary) {
  const std::vector<size_t> shown = variants_to_draw(survey, summary);
  const History::Column* column = shown.empty() ? nullptr : figure_to_draw(survey, summary, shown);
  if (column == nullptr) return;
  page.heading("Learning curves");
  const Settings& settings = survey.study.variants[shown[0]].settings;
  std::vector<Series> curves;
  for (const size_t v : shown) {
    const VariantSummary& variant = summary.variants[v];
    curves.push_back(learning_curve(survey.runs_of(v), variant.label, column->name));
    if (shown.size() > 1 && &variant == summary.best()) curves.back().label += " (the best)";
  }
  std::erase_if(curves, [](const Series& curve) { return curve.x.empty(); });
  if (std::ranges::all_of(curves, [](const Series& curve) { return curve.x.size() == 1; }))
    page.paragraph("Each curve has only one point so far. A lower --eval-every gives more.");
  const double optimum = summary.metric.can_compare_all()
                             ? known_optimum(column->name, DataRole::valid, settings.data)
                             : kNotANumber;
  page.chart(
      "learning-curves",
      line_chart(curves, {"step", axis_title({column->name, column->unit}), optimum}),
      fmt::format(
          "Learning curves, on {}{}.{}",
          validates_on_generator(settings.data)
              ? "the generator's draws"
              : (has_validation(settings.data) ? "the validation split" : "the training data"),
          curves.size() < summary.variants.size()
              ? fmt::format(", of {} of the {} variants{}", curves.size(), summary.variants.size(),
                            summary.best() != nullptr
                                ? ": the best of each kind, and then the next best"
                                : "")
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
      rows, {axis_title(summary.metric.figure), "",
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

}  // namespace

std::string axis_title(const Figure& figure) {
  return figure_in_words(figure.name) + (figure.unit.empty() ? "" : " (" + figure.unit + ")");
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

void add_outcome(Page& page, const Survey& survey, const Summary& summary) {
  add_learning_curves(page, survey, summary);
  if (survey.runs.size() > 1) {
    page.heading("Seeds and variants");
    add_final_values(page, survey, summary);
    for (const auto& [title, table] : readable_tables(summary)) page.table(title, table);
    if (!survey.retired.empty())
      page.paragraph(fmt::format("Retired, and left out: {}.", fmt::join(survey.retired, "; ")));
  }
  add_troubles(page, survey);
}

void add_troubles(Page& page, Survey troubled) {
  std::erase_if(troubled.runs,
                [](const RunRecord& run) { return run.state == RunState::finished; });
  std::ranges::stable_sort(troubled.runs, std::greater(), &RunRecord::state);
  if (!troubled.runs.empty())
    page.table("Runs without a result", status_table(troubled, Format::table));
}

}  // namespace helmholtz
