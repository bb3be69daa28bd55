// One model: its weights, what it makes of examples, and where its bits go.
#include <fmt/format.h>

#include <cmath>
#include <numbers>
#include <numeric>

#include "analysis/features.h"
#include "analysis/inference.h"
#include "analysis/report/hinton.h"
#include "analysis/report/report.h"
#include "data/sheet.h"
#include "models/energy/hierarchy.h"
#include "models/helmholtz/bars_structure.h"
#include "models/model.h"

namespace helmholtz {
namespace {

constexpr size_t kShownExamples = 48;
constexpr size_t kMeasuredExamples = 500;

void add_sheet(Page& page, const std::string& name, const TrainedModel& model,
               const Examples& examples, const std::string& caption) {
  const Matrix values = examples.binary() ? to_floats(examples.bits) : examples.values;
  const ImageShape image = model.settings().data.image;
  const bool per_picture = model.is_energy() && is_photographs(model.settings().data.train);
  page.picture(
      name,
      draw_sheet(values, image, per_picture ? Shading::about_zero : Shading::by_range,
                 image.height > 0 ? 12 : 0),
      values,
      caption + (image.height > 0
                     ? ""
                     : " Each strip is one row of the table, with larger values brighter."));
}

void add_hinton(Page& page, const TrainedModel& model, const UnitCensus& census) {
  const Machine machine = machine_in(model.parameters);
  const DataSettings& data = model.settings().data;
  std::vector<size_t> units;
  const auto add = [&](size_t unit) {
    if (units.size() < (data.image.height > 0 ? 36 : 16) && std::ranges::count(units, unit) == 0)
      units.push_back(unit);
  };
  if (data.train == kBars) {
    for (const auto& unit : bar_units(machine, BarsGenerator(data.bars, data.seed).bars())) {
      if (unit) add(*unit);
    }
  }
  std::ranges::for_each(census.live, add);
  for (size_t unit = 0; unit < census.units; ++unit) add(unit);
  const HintonDiagram diagram = draw_hinton(machine, units, data.image);
  page.picture("hinton-diagram", diagram.picture, diagram.numbers,
               fmt::format("Generative weights of {} first-layer units. Each block has the weights "
                           "from the layer above at its top left, the "
                           "bias at its top right, and the weights into the data under the line. "
                           "White is positive, black is negative, and a full "
                           "square is {:.2f} or more.",
                           units.size() < census.units
                               ? fmt::format("the {} most active of {}", units.size(), census.units)
                               : "all",
                           diagram.largest));
}

void add_costs(Page& page, const TrainedModel& model, const Examples& examples) {
  constexpr size_t kSamples = 200;
  const Figures figures =
      evaluate_now(plan_evaluation(model.settings().model, model.settings().data, model.parameters,
                                   examples, {examples.count(), kSamples}));
  std::vector<ChartRow> shares;
  for (size_t l = 0; l <= model.settings().model.hidden.size(); ++l) {
    const double share = value_of(figures, fmt::format("layer{}_share", l));
    shares.push_back(
        {fmt::format("{}: {:.1f}", l == 0 ? "the data" : fmt::format("layer {}", l), share),
         {share}});
  }
  const double bound = value_of(figures, "free_energy");
  const double cost = -value_of(figures, "log_likelihood") * std::numbers::log2e;
  page.chart("bits-by-layer", row_chart(shares, {"share of the free energy (bits an example)"}),
             fmt::format("Where the bits go, on {} validation examples. The free energy is {:.1f} "
                         "bits, and minus the log-likelihood, from {} "
                         "importance samples, is {:.1f} bits. The gap of {:.1f} bits is the price "
                         "of imperfect recognition.",
                         examples.count(), bound, kSamples, cost, bound - cost));
}

void add_filters(Page& page, const TrainedModel& model, const std::vector<UnitCensus>& layers) {
  const Matrix filters = features_of(model);
  const ImageShape image = model.settings().data.image;
  if (layers[0].live.empty()) return;
  const Matrix shown = rows_at(filters, layers[0].live, 200);
  page.picture(
      "filters", draw_sheet(shown, image, Shading::about_zero), shown,
      "The first layer's filters, most active first. Grey is zero, and each has its own scale.");
  if (layers.size() < 2 || layers[1].live.empty() || filters.rows() < 10) return;

  const Hierarchy hierarchy = hierarchy_in(model.parameters, model.settings().model);
  constexpr size_t kEach = 5;
  const bool signs = std::ranges::min(hierarchy.layers[1].weights.with_padding()) < 0;
  Matrix pools;
  for (const size_t unit :
       std::span(layers[1].live).first(std::min<size_t>(12, layers[1].live.size()))) {
    const auto influence = [&](size_t input) {
      return hierarchy.layers[1].weights[input][unit] * hierarchy.layers[0].alpha[input];
    };
    std::vector<size_t> inputs(filters.rows());
    std::iota(inputs.begin(), inputs.end(), 0);
    std::ranges::stable_sort(inputs, std::greater(), influence);
    const std::vector<float> blank(filters.cols());
    for (size_t i = 0; i < (signs ? 2 : 1) * kEach; ++i) {
      const size_t input = i < kEach ? inputs[i] : inputs[inputs.size() - 1 - (i - kEach)];
      const bool counts = i < kEach ? influence(input) > 0 : influence(input) < 0;
      pools.append(counts ? filters.view().row(input) : blank);
    }
  }
  page.picture("pools", draw_sheet(pools, image, Shading::about_zero, 2 * kEach), pools,
               signs ? "Each row is one of the most active second-layer units: on the left its "
                       "five most positive inputs, and on the right its "
                       "five most negative. A blank means that it has no more of that sign."
                     : "Each group of five, two to a row, holds the strongest inputs of one of the "
                       "most active second-layer units. "
                       "Their weights are all positive.");
}

// The validation rows, as the model takes them, and a few training rows as the user knows them.
std::pair<Examples, Examples> examples_of(Page& page, const TrainedModel& model) {
  try {
    DataLoader loader;
    const Dataset& data = own_dataset(model, loader);
    Examples shown =
        slice_rows(data.sample.count() > 0 ? data.sample : data.valid, 0, kShownExamples);
    if (model.is_energy()) shown.values = unwhiten(data.profile.whitening, shown.values);
    return {slice_rows(data.valid, 0, kMeasuredExamples), shown};
  } catch (const InputError& error) {
    page.paragraph(fmt::format(
        "The data cannot be shown, so the counts below go by the model's own fantasies: {}.",
        error.what()));
    Examples fantasies = draw_fantasies(model, kMeasuredExamples, 1, 0);
    if (model.is_energy()) fantasies.values = whiten(model.profile.whitening, fantasies.values);
    return {fantasies, {}};
  }
}

}  // namespace

std::vector<size_t> add_portrait(Page& page, const TrainedModel& model) {
  const auto [measured, shown] = examples_of(page, model);
  const std::vector<UnitCensus> layers = count_units(model, measured);
  if (model.is_energy()) {
    add_filters(page, model, layers);
  } else {
    add_hinton(page, model, layers[0]);
  }
  if (shown.count() > 0) add_sheet(page, "examples", model, shown, "Training examples.");
  if (shown.binary()) {
    add_sheet(page, "cleaned", model, {.bits = clean(model, shown, 1)},
              "The same examples cleaned: the likeliest data, given the likeliest first layer.");
  }
  add_sheet(page, "fantasies", model, draw_fantasies(model, kShownExamples, 1, 0),
            "Fantasies drawn from the model.");
  if (shown.binary()) add_costs(page, model, measured);

  Table census;
  for (size_t l = 0; l < layers.size(); ++l) {
    census.add_row({{"layer", l + 1},
                    {"units", layers[l].units},
                    {"dead", layers[l].units - layers[l].live.size()},
                    {"duplicated", layers[l].duplicated}});
  }
  page.table(
      "A dead unit hardly varies with the example, or has no effect. A duplicated one has weights "
      "within a cosine of 0.95 of another's.",
      census);
  return layers[0].live;
}

}  // namespace helmholtz
