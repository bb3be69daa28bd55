// One model: its weights, what it makes of examples, and where its bits go.
#include <fmt/format.h>

#include <cmath>
#include <numbers>

#include "analysis/features.h"
#include "analysis/report/report.h"
#include "data/cell_file.h"
#include "data/real_rows.h"
#include "data/sheet.h"
#include "formats/text_cells.h"

namespace helmholtz {
namespace {

constexpr size_t kShownExamples = 48;
constexpr size_t kMeasuredExamples = 500;

void add_cells(Page& page, const Coding& coding, const Schema& schema, const Examples& examples,
               const std::string& caption) {
  constexpr size_t kRows = 6;
  constexpr size_t kColumns = 8;
  const std::vector<std::string> names = schema.kept_names();
  Table table;
  for (size_t r = 0; r < std::min(kRows, examples.count()); ++r) {
    CellRow row = decode_cells(coding, examples.bits[r], nullptr);
    if (examples.counted.rows() > 0) {
      for (const size_t column : coding.decisions.missing_columns(examples.counted[r]))
        row[column] = {"", kNotANumber};
    }
    row.resize(std::min(row.size(), kColumns));
    std::vector<Cell>& cells = table.rows.emplace_back();
    for (const OwnedCell& cell : row)
      cells.emplace_back(std::string(without_apostrophe(text_of(cell))));
  }
  for (size_t c = 0; c < table.rows[0].size(); ++c)
    table.columns.push_back(names.empty() ? fmt::format("column {}", c + 1) : names[c]);
  page.table(caption + (coding.columns.size() > kColumns ? " These are the first columns." : "") +
                 " A number stands as the mean of its bin.",
             table);
}

void add_sheet(Page& page, const std::string& name, const TrainedModel& model,
               const Examples& examples, const std::string& caption) {
  const Coding* coding = model.profile.coding.get();
  if (coding != nullptr && model.settings().data.image.height == 0)
    return add_cells(page, *coding, model.profile.schema, examples, caption);
  const Matrix values = coding != nullptr
                            ? decode_numbers(*coding, examples)
                            : (examples.binary() ? to_floats(examples.bits) : examples.values);
  const ImageShape image = model.settings().data.image;
  const bool per_picture = model.profile.whitens() && is_photographs(model.settings().data.train);
  page.picture(
      name,
      draw_sheet(values, image, per_picture ? Shading::about_zero : Shading::by_range,
                 image.height > 0 ? 12 : 0),
      values,
      caption + (image.height > 0
                     ? ""
                     : " Each strip is one row of the table, with larger values brighter."));
}

void add_costs(Page& page, const TrainedModel& model, const Examples& examples) {
  constexpr size_t kSamples = 200;
  const Figures figures =
      evaluate_now(model.fitted().plan_evaluation(examples, {examples.count(), kSamples}));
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

// The validation rows, as the model takes them, and a few training rows as the user knows them.
std::pair<Examples, Examples> examples_of(Page& page, const TrainedModel& model) {
  try {
    DataLoader loader;
    const Dataset& data = own_dataset(model, loader);
    Examples shown =
        slice_rows(data.sample.count() > 0 ? data.sample : data.valid, 0, kShownExamples);
    if (model.profile.whitens()) shown.values = to_data_units(shown.values, data.profile);
    return {slice_rows(data.valid, 0, kMeasuredExamples), shown};
  } catch (const InputError& error) {
    page.paragraph(fmt::format(
        "The data cannot be shown, so the counts below go by the model's own fantasies: {}.",
        error.what()));
    Stream stream(1, Purpose::sampling, 0, 0);
    return {model.family().sample(model.fitted(), kMeasuredExamples, stream), {}};
  }
}

}  // namespace

std::vector<size_t> add_portrait(Page& page, const TrainedModel& model) {
  const auto [measured, shown] = examples_of(page, model);
  const std::vector<UnitCensus> layers = count_units(model, measured);
  LiveUnits live;
  for (const UnitCensus& layer : layers) live.push_back(layer.live);
  for (const Picture& picture : model.family().pictures(model.fitted(), live))
    page.picture(picture.name, picture.grey, picture.numbers, picture.caption);
  if (shown.count() > 0) add_sheet(page, "examples", model, shown, "Training examples.");
  const bool is_belief_net = model.family().belief_net != nullptr && shown.count() > 0;
  if (is_belief_net) {
    add_sheet(page, "cleaned", model, model.fitted().recognizer({"cleaned"}).apply(shown),
              "The same examples cleaned: the likeliest data, given the likeliest first layer.");
  }
  add_sheet(page, "fantasies", model, model.fitted().sample(kShownExamples, 1, 0),
            "Fantasies drawn from the model.");
  if (is_belief_net) add_costs(page, model, measured);
  if (model.settings().data.image.height == 0) {
    if (model.profile.whitens() && shown.count() > 0) add_histograms(page, model);
    if (model.family().belief_net != nullptr && !model.profile.means.empty())
      add_column_charts(page, model);
  }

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
