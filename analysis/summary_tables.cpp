#include "analysis/summary_tables.h"

#include <array>
#include <cmath>

#include "core/numbers.h"
#include "core/text.h"

namespace helmholtz {
namespace {

Cells comparison_cells(const Summary& summary, const Comparison& comparison) {
  Cells cells{{"variant", summary.variants[comparison.variant].label},
              {"baseline", summary.variants[comparison.baseline].label},
              {"pairs", comparison.pairs}};
  add_estimate(cells, "difference", comparison.difference);
  add_estimate(cells, "probability_of_improvement", comparison.improvement);
  return cells;
}

Cells variant_cells(const Summary& summary, const VariantSummary& row) {
  const Metric& metric = summary.metric;
  Cells cells{{"variant", row.label},     {"metric", metric.figure.key()},
              {"split", metric.source},   {"seeds", row.seeds},
              {"finished", row.finished}, {"measured", row.measured},
              {"diverged", row.diverged}, {"unfinished", row.unfinished()}};
  add_estimate(cells, "mean", row.values.mean);
  add_estimate(cells, "median", row.values.median);
  add_estimate(cells, "interquartile_mean", row.values.interquartile_mean);
  cells.insert(cells.end(), {{"standard_deviation", row.values.deviation},
                             {"min", row.values.least},
                             {"max", row.values.most},
                             {"optimum", row.optimum}});
  for (const auto& [name, measured] : row.ensembles)
    cells.emplace_back(fmt::format("ensemble_{}_log_likelihood_nats", replace_all(name, "-", "_")),
                       value_of(measured.figures, "log_likelihood"));
  if (summary.success.empty()) return cells;
  cells.emplace_back("successes", row.successes);
  add_estimate(cells, "success_rate", proportion(double(row.successes), row.judged));
  cells.insert(cells.end(),
               {{"reached_target", row.reached}, {"median_steps_to_target", row.median_steps}});
  return cells;
}

// One row for each stored evaluation of a variant's mixture.
Table ensemble_table(const Summary& summary) {
  Table table;
  for (const VariantSummary& row : summary.variants) {
    for (const auto& [name, measured] : row.ensembles) {
      Cells cells{{"variant", row.label}, {"evaluation", name}};
      for (const char* wanted : {"members", "log_likelihood", "log_likelihood_stderr"}) {
        if (const Figure* figure = find_figure(measured.figures, wanted))
          cells.emplace_back(figure->key(), figure->value);
      }
      table.add_row(cells);
    }
  }
  return table;
}

Cell source_and_key(const std::optional<Metric>& metric) {
  return metric ? Cell(metric->source + '/' + metric->figure.key()) : Cell();
}

std::string in_percent(const Estimate& share) {
  const std::string value = fmt::format("{:.3g}%", 100 * share.value);
  return std::isnan(share.low)
             ? value
             : fmt::format("{} [{:.3g}%, {:.3g}%]", value, 100 * share.low, 100 * share.high);
}

Cell unless_zero(size_t count) { return count == 0 ? Cell() : Cell(count); }

}  // namespace

void add_estimate(Cells& cells, const std::string& name, const Estimate& estimate) {
  cells.insert(
      cells.end(),
      {{name, estimate.value}, {name + "_low", estimate.low}, {name + "_high", estimate.high}});
}

std::string figure_in_words(const std::string& name) {
  return replace_all(replace_all(name, "_", " "), "log likelihood", "log-likelihood");
}

std::string in_words(const Metric& metric) {
  const Figure& figure = metric.figure;
  return fmt::format("{}{}, on {}", figure_in_words(figure.name),
                     figure.unit.empty() ? "" : " in " + figure.unit, metric.split);
}

std::string in_words(const Estimate& estimate) {
  if (std::isnan(estimate.low)) return readable(estimate.value);
  return fmt::format("{} [{}, {}]", readable(estimate.value), readable(estimate.low),
                     readable(estimate.high));
}

std::string cost_in_words(double seconds) {
  if (!(seconds > 0)) return "";  // older runs did not record it
  return seconds < 10 ? fmt::format("{:.2g}s", seconds) : format_duration(seconds);
}

std::string selection_in_words(const Summary& summary) {
  const Selection& selection = summary.selection;
  const size_t count = summary.variants.size();
  if (count == 1) return "";
  if (!selection.chosen_by)
    return fmt::format("None of the {} variants is called best: {}.", count, selection.obstacle);
  std::string text = fmt::format("The best of {} variants is {}, chosen by its median {}: {}.",
                                 count, summary.best()->label, in_words(*selection.chosen_by),
                                 in_words(summary.best_on_validation));
  if (selection.tested_by && !std::isnan(summary.best_on_test.value))
    text += fmt::format(" Its median {}, is {}.", in_words(*selection.tested_by),
                        in_words(summary.best_on_test));
  return text;
}

std::vector<TitledTable> readable_tables(const Summary& summary) {
  TitledTable centre{fmt::format("Over seeds: {}, with 95% intervals", in_words(summary.metric)),
                     {}};
  TitledTable spread{"Spread", {}};
  TitledTable success{"Success: " + summary.success, {}};
  TitledTable compared{"Variants compared, paired by seed", {}};
  for (const VariantSummary& row : summary.variants) {
    const Description& values = row.values;
    centre.table.add_row({{"variant", row.label},
                          {"finished", fmt::format("{} of {}", row.finished, row.seeds)},
                          {"lacking this figure", unless_zero(row.finished - row.measured)},
                          {"diverged", unless_zero(row.diverged)},
                          {"unfinished", unless_zero(row.unfinished())},
                          {"median", in_words(values.median)},
                          {"mean", in_words(values.mean)},
                          {"optimum", row.optimum}});
    if (row.measured > 1) {
      spread.table.add_row({{"variant", row.label},
                            {"interquartile mean", in_words(values.interquartile_mean)},
                            {"standard deviation", values.deviation},
                            {"min", values.least},
                            {"max", values.most}});
    }
    if (row.judged > 0) {
      success.table.add_row(
          {{"variant", row.label},
           {"seeds", fmt::format("{} of {}", row.successes, row.judged)},
           {"share that succeeded", in_percent(proportion(double(row.successes), row.judged))},
           {"median steps to get there", row.median_steps}});
    }
  }
  for (const Comparison& pair : summary.comparisons) {
    compared.table.add_row({{"variant", summary.variants[pair.variant].label},
                            {"against", summary.variants[pair.baseline].label},
                            {"pairs", pair.pairs},
                            {"mean difference", in_words(pair.difference)},
                            {"probability of improvement", in_words(pair.improvement)}});
  }
  std::vector<TitledTable> tables{
      centre, spread, success, compared, {"The mixture of the seeds", ensemble_table(summary)}};
  std::erase_if(tables, [](const TitledTable& titled) { return titled.table.rows.empty(); });
  return tables;
}

std::string format_tables(const std::vector<TitledTable>& tables, Format format) {
  std::string text;
  for (const auto& [title, table] : tables)
    text += (text.empty() ? "" : "\n") + format_titled(title, table, format);
  return text;
}

std::string format_summary(const Summary& summary, Format format) {
  if (format != Format::csv && format != Format::json) {
    const std::string text = format_tables(readable_tables(summary), format);
    return summary.variants.size() > 1
               ? text + '\n' + format_paragraph(selection_in_words(summary), format)
               : text;
  }
  Table variants;
  for (size_t v = 0; v < summary.variants.size(); ++v) {
    Cells cells = variant_cells(summary, summary.variants[v]);
    // A CSV file is one table, so it carries only each variant's comparison with the first.
    const auto first = std::ranges::find(summary.comparisons, v, &Comparison::variant);
    if (format == Format::csv && first != summary.comparisons.end() && first->baseline == 0)
      std::ranges::copy(comparison_cells(summary, *first), std::back_inserter(cells));
    const auto& ranking = summary.selection.ranking;
    const auto rank = uint64_t(std::ranges::find(ranking, v) - ranking.begin() + 1);
    cells.emplace_back("validation_rank", summary.best() != nullptr ? Cell(rank) : Cell());
    variants.add_row(cells);
  }
  if (format == Format::csv) return format_table(variants, format);
  Table comparisons;
  for (const Comparison& pair : summary.comparisons)
    comparisons.add_row(comparison_cells(summary, pair));
  Table record;
  record.add_row({{"metric", summary.metric.figure.key()},
                  {"unit", summary.metric.figure.unit},
                  {"split", summary.metric.source},
                  {"better", std::array{"higher", "lower", "neither"}.at(
                                 size_t(summary.metric.kind().better))},
                  {"success", summary.success},
                  {"best", summary.best() != nullptr ? Cell(summary.best()->label) : Cell()},
                  {"best_chosen_by", source_and_key(summary.selection.chosen_by)},
                  {"best_validation_median", summary.best_on_validation.value},
                  {"best_tested_by", source_and_key(summary.selection.tested_by)},
                  {"best_test_median", summary.best_on_test.value}});
  return format_json(record, {{"variants", variants},
                              {"comparisons", comparisons},
                              {"ensembles", ensemble_table(summary)}});
}

}  // namespace helmholtz
