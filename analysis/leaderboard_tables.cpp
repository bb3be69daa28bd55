#include "analysis/leaderboard_tables.h"

#include <set>

#include "core/text.h"

namespace helmholtz {
namespace {

std::string kind_of_data(const Metric& metric) {
  if (metric.role == DataRole::valid) return "the validation data that also chose the variants";
  if (metric.role == DataRole::train) return "the training data";
  return metric.role == DataRole::test ? "the test split" : "test data";
}

std::string figure_and_data(Metric metric) {
  metric.split = kind_of_data(metric);
  return metric.figure.name.empty() ? "" : in_words(metric);
}

// A mean over the survivors alone would flatter, so it says how many they are.
std::string result_of(const Standing& standing) {
  const VariantSummary& chosen = standing.chosen;
  if (standing.variants == 0) return "not run";
  if (chosen.measured == 0) return standing.diverged == standing.runs ? "diverged" : "no result";
  return in_words(chosen.values.mean) +
         (chosen.measured < chosen.seeds ? fmt::format(" ({} of {})", chosen.measured, chosen.seeds)
                                         : "");
}

TitledTable results_table(const Leaderboard& board) {
  std::set<std::string> figures;
  for (const DataSetColumn& column : board.columns) figures.insert(figure_and_data(column.metric));
  figures.erase("");
  TitledTable results{fmt::format("The mean over seeds, with its 95% interval{}",
                                  figures.size() == 1 ? ": " + *figures.begin() : "")};
  for (size_t g = 0; g < board.groups.size(); ++g) {
    results.table.add_row({{board.grouped_by, board.groups[g]}});
    for (const DataSetColumn& column : board.columns) {
      std::string heading = column.name;
      if (figures.size() > 1) heading += ": " + figure_and_data(column.metric);
      if (heading == board.grouped_by) heading += ' ';
      results.table.set(g, heading, result_of(column.standings[g]));
      if (column.standings[g].leads) results.table.bold.emplace(g, heading);
    }
  }
  return results;
}

TitledTable aggregates_table(const Leaderboard& board) {
  TitledTable aggregates{fmt::format(
      "Over the {} data sets: the interquartile mean, with its 95% interval by a "
      "stratified bootstrap. Scaled values run from 0 for a data set's worst run to 1 for its best",
      board.columns.size())};
  for (size_t g = 0; g < board.aggregates.size(); ++g) {
    const Aggregate& aggregate = board.aggregates[g];
    if (aggregate.seeds == 0) continue;
    aggregates.table.add_row({{board.grouped_by, board.groups[g]},
                              {"seeds", aggregate.seeds},
                              {"interquartile mean", in_words(aggregate.plain)},
                              {"scaled", in_words(aggregate.scaled)}});
  }
  return aggregates;
}

// Its label, less what the row says anyway.
std::string choice_of(const Leaderboard& board, size_t group, const Standing& standing) {
  if (!standing.obstacle.empty()) return "none: " + standing.obstacle;
  std::string label = standing.chosen.label;
  if (label == board.groups[group] || label == label_of({})) return "";
  const std::string own = ' ' + board.grouped_by + '=' + board.groups[group] + ' ';
  return std::string(trim(replace_all(' ' + label + ' ', own, " ")));
}

TitledTable choices_table(const Leaderboard& board) {
  TitledTable choices{
      "The variants that were chosen on validation data, with the processor time of a run, and the "
      "totals for all that were tried"};
  for (const DataSetColumn& column : board.columns) {
    for (size_t g = 0; g < board.groups.size(); ++g) {
      const Standing& standing = column.standings[g];
      const VariantSummary& chosen = standing.chosen;
      if (standing.variants == 0) continue;
      choices.table.add_row(
          {{board.grouped_by,
            board.groups[g] + (board.columns.size() > 1 ? " on " + column.name : "")},
           {"chosen", choice_of(board, g, standing)},
           {"diverged",
            chosen.seeds > 0 ? fmt::format("{} of {}", chosen.diverged, chosen.seeds) : ""},
           {"unfinished", chosen.unfinished() > 0 ? Cell(chosen.unfinished()) : Cell()},
           {"time", cost_in_words(chosen.cpu_seconds)},
           {"diverged in all", fmt::format("{} of {}", standing.diverged, standing.runs)},
           {"time in all", cost_in_words(standing.cpu_seconds)}});
    }
  }
  return choices;
}

Cells standing_cells(const Leaderboard& board, const DataSetColumn& column, size_t group) {
  const Standing& standing = column.standings[group];
  const VariantSummary& chosen = standing.chosen;
  Cells cells{{"group", board.groups[group]},     {"data_set", column.name},
              {"variant", chosen.label},          {"metric", column.metric.figure.key()},
              {"split", column.metric.source},    {"seeds", chosen.seeds},
              {"measured", chosen.measured},      {"diverged", chosen.diverged},
              {"unfinished", chosen.unfinished()}};
  add_estimate(cells, "mean", chosen.values.mean);
  add_estimate(cells, "median", chosen.values.median);
  cells.insert(cells.end(), {{"median_cpu_seconds", chosen.cpu_seconds},
                             {"chosen_by", standing.chosen_by},
                             {"validation_median", standing.validation_median},
                             {"group_variants", standing.variants},
                             {"group_runs", standing.runs},
                             {"group_diverged", standing.diverged},
                             {"group_cpu_seconds", standing.cpu_seconds},
                             {"remark", standing.obstacle}});
  return cells;
}

Cells aggregate_cells(const Leaderboard& board, size_t group) {
  const Aggregate& aggregate = board.aggregates[group];
  Cells cells{{"group", board.groups[group]}, {"seeds", aggregate.seeds}};
  add_estimate(cells, "interquartile_mean", aggregate.plain);
  add_estimate(cells, "scaled_interquartile_mean", aggregate.scaled);
  return cells;
}

}  // namespace

std::vector<TitledTable> readable_tables(const Leaderboard& board) {
  std::vector<TitledTable> tables{results_table(board), aggregates_table(board),
                                  choices_table(board)};
  std::erase_if(tables, [](const TitledTable& titled) { return titled.table.rows.empty(); });
  return tables;
}

std::string format_leaderboard(const Leaderboard& board, Format format) {
  if (format != Format::csv && format != Format::json) {
    std::string text = format_tables(readable_tables(board), format);
    for (const std::string& remark : board.remarks) text += '\n' + format_paragraph(remark, format);
    return text;
  }
  Table results;
  Table aggregates;
  for (const DataSetColumn& column : board.columns) {
    for (size_t g = 0; g < board.groups.size(); ++g) {
      if (column.standings[g].variants > 0) results.add_row(standing_cells(board, column, g));
    }
  }
  // A CSV file is one table, in which an aggregate is a row with no data set.
  for (size_t g = 0; g < board.aggregates.size(); ++g)
    (format == Format::csv ? results : aggregates).add_row(aggregate_cells(board, g));
  if (format == Format::csv) return format_table(results, format);
  Table record;
  record.add_row({{"by", board.grouped_by}});
  return format_json(record, {{"results", results}, {"aggregates", aggregates}});
}

}  // namespace helmholtz
