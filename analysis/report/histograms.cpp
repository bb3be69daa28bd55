// Each column of a table, beside the same column of a model's samples.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analysis/report/report.h"
#include "data/real_rows.h"

namespace helmholtz {
namespace {

constexpr size_t kMostColumns = 30;
constexpr size_t kMostBins = 24;

struct Bins {
  double first;  // centre
  double width;
  size_t count;
};

// They span all but the outer hundredth of the values. A rounded column gets a whole number of its
// steps in each, or the bins would alternate between full and thin.
Bins bins_for(const std::vector<float>& sorted, double step) {
  const double low = sorted[sorted.size() / 200];
  const double span = sorted[sorted.size() - 1 - sorted.size() / 200] - low;
  const double least = span / (kMostBins - 1);
  if (step == 0) return {low, least, kMostBins};
  const double width = step * std::max(1.0, std::ceil(least / step));
  return {low + (width - step) / 2, width, size_t(std::lround(span / width)) + 1};
}

Series histogram(std::string label, const std::vector<float>& values, const Bins& bins) {
  Series series{std::move(label), {}, std::vector<Estimate>(bins.count, {0})};
  for (size_t b = 0; b < bins.count; ++b) series.x.push_back(bins.first + double(b) * bins.width);
  for (const float value : values) {
    const double bin = std::round((value - bins.first) / bins.width);
    if (bin >= 0 && bin < double(bins.count))
      series.y[size_t(bin)].value += 1 / double(values.size());
  }
  return series;
}

}  // namespace

void add_histograms(Page& page, const TrainedModel& model) {
  DataLoader loader;
  const Dataset& data = loader.dataset(model.settings().data, {}, &model.profile);
  const Matrix rows = to_data_units(data.sample.values, model.profile);
  Matrix samples;
  for (uint64_t block = 0; block < 8; ++block)
    samples.append(model.fitted().sample(kSampleBlockRows, 1, block).values);
  const std::vector<std::string> names = model.profile.schema.kept_names();
  const std::vector<float>& steps = model.profile.rounding.steps;
  if (rows.cols() > kMostColumns)
    page.paragraph(fmt::format("The first {} of {} columns follow.", kMostColumns, rows.cols()));
  for (size_t c = 0; c < std::min(rows.cols(), kMostColumns); ++c) {
    const std::vector<float> values = ChosenRows(rows).sorted_column(c);
    const Bins bins = bins_for(values, steps.empty() ? 0 : steps[c]);
    if (bins.width == 0 || bins.count < 2) continue;
    const std::string name = names.empty() ? fmt::format("column {}", c + 1) : names[c];
    page.chart(fmt::format("column-{}", c + 1),
               line_chart({histogram("data", values, bins),
                           histogram("samples", ChosenRows(samples).sorted_column(c), bins)},
                          {.x = name, .y = "share of rows", .y_from_zero = true}),
               fmt::format("The histogram of {} in {} training rows and {} samples.", name,
                           rows.rows(), samples.rows()));
  }
}

}  // namespace helmholtz
