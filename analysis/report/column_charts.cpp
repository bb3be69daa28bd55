// Each column of a table of cells, beside the same column of a Helmholtz machine's samples. The run
// knows how often each level occurred in training, so this needs no data.
#include "analysis/report/report.h"

#include <numeric>
#include "models/imputation.h"

namespace helmholtz {
namespace {

constexpr size_t kMostChartedColumns = 100;
constexpr size_t kMostLabels = 12;
constexpr size_t kSampleBlocks = 16;

// Each level's share of the training rows, and of the samples.
using LevelShares = std::array<std::vector<double>, 2>;

Chart chart_of_labels(const Column& column, const LevelShares& shares, const std::string& name) {
  std::vector<ChartRow> rows;
  for (size_t level = 0; level < std::min(column.labels.size(), kMostLabels); ++level) {
    const std::string label = column.labels[level].empty() ? "(gap)" : column.labels[level];
    rows.push_back({label + ": data", {shares[0][level]}});
    rows.push_back({label + ": samples", {shares[1][level]}});
  }
  return row_chart(rows, {name + " (share of rows)"});
}

// Levels of an interval each, or of which there are many, are best compared by their running sums.
Chart chart_of_numbers(const Column& column, const LevelShares& shares, const std::string& name) {
  const bool real = column.kind == ColumnKind::real;
  const bool cumulative = real || column.values.size() > 2 * kMostLabels;
  std::vector<Series> series{{"data"}, {"samples"}};
  for (size_t s = 0; s < series.size(); ++s) {
    double sum = 0;
    for (size_t level = 0; level < column.values.size(); ++level) {
      sum = (cumulative ? sum : 0) + shares[s][level];
      series[s].x.push_back(real ? column.edges[level + 1] : column.values[level]);
      series[s].y.push_back({sum});
    }
  }
  return line_chart(series, {.x = name,
                             .y = cumulative ? "share of rows up to here" : "share of rows",
                             .y_from_zero = true});
}

void normalise(std::vector<double>& counts) {
  const double total = std::max(1.0, std::reduce(counts.begin(), counts.end()));
  for (double& count : counts) count /= total;
}

}  // namespace

void add_column_charts(Page& page, const TrainedModel& model) {
  const Profile& profile = model.profile;
  const auto coding = profile.cell_coding();
  const size_t charted = std::min(coding->columns.size(), kMostChartedColumns);
  std::vector<LevelShares> shares(charted);
  std::vector<ColumnReader> readers;
  for (size_t c = 0; c < charted; ++c) {
    const Column& column = coding->columns[c];
    readers.emplace_back(column);
    for (const uint64_t weight : column.weights)
      shares[c][0].push_back(double(weight - column.smoothing));
    if (!profile.coding) shares[c][0] = {1 - profile.means[c], profile.means[c]};
    shares[c][1].resize(column.weights.size());
  }
  for (uint64_t block = 0; block < kSampleBlocks; ++block) {
    for (const CellRow& row : sample_cells(model.fitted(), {}, kSampleBlockRows, 1, block)) {
      for (size_t c = 0; c < charted; ++c)
        ++shares[c][1].at(readers[c].read({row[c].text, row[c].number}).level);
    }
  }
  const std::vector<std::string> names = profile.schema.kept_names();
  const auto name_of_column = [&](size_t c) {
    return names.empty() ? fmt::format("column {}", c + 1) : names[c];
  };
  for (LevelShares& both : shares) std::ranges::for_each(both, normalise);
  const std::string of_what =
      fmt::format("in the training rows and in {} samples", kSampleBlocks * kSampleBlockRows);
  if (coding->columns.size() > charted)
    page.paragraph(
        fmt::format("The first {} of {} columns follow.", charted, coding->columns.size()));
  if (!profile.coding) {
    std::vector<Series> series{{"data"}, {"samples"}};
    for (size_t i = 0; i < 2 * charted; ++i) {
      series[i % 2].x.push_back(double(size_t{i / 2} + 1));
      series[i % 2].y.push_back({shares[i / 2][i % 2][1]});
    }
    return page.chart(
        "columns", line_chart(series, {.x = "column", .y = "share of ones", .y_from_zero = true}),
        fmt::format("Each column's ones {}.", of_what));
  }
  for (size_t c = 0; c < charted; ++c) {
    const Column& column = coding->columns[c];
    page.chart(
        fmt::format("column-{}", c + 1),
        (column.is_ordered() ? chart_of_numbers : chart_of_labels)(column, shares[c],
                                                                   name_of_column(c)),
        fmt::format("The {} column {} {}.", name_of(column.kind), name_of_column(c), of_what));
  }
}

}  // namespace helmholtz
