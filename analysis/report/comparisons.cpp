// One model beside others: its own earlier snapshots, and the other seeds.
#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "analysis/features.h"
#include "analysis/report/report.h"
#include "core/text.h"
#include "data/sheet.h"

namespace helmholtz {
namespace {

constexpr size_t kMostSnapshots = 100;
constexpr size_t kMostSeeds = 100;
constexpr size_t kMostFeatures = 300;
constexpr size_t kFrames = 12;

bool ignores_sign(const TrainedModel& model) {
  return model.family().units(model.fitted(), 1).either_sign;
}

// "generative weights into the data" for generative/layer0/weights.
std::string weights_in_words(const std::string& array) {
  const std::vector<std::string> parts = split(array, "/");
  if (parts.size() != 3) return replace_all(array, "/", " ");
  return fmt::format("{}weights into {}", parts[0] == "hierarchy" ? "" : parts[0] + ' ',
                     parts[1] == "layer0" ? "the data" : replace_all(parts[1], "layer", "layer "));
}

// Relative to the size of `final`.
double distance(ConstView weights, ConstView final) {
  double apart = 0;
  double size = 0;
  for (size_t i = 0; i < final.with_padding().size(); ++i) {
    apart += std::pow(double(weights.data[i]) - final.data[i], 2);
    size += std::pow(final.data[i], 2);
  }
  return std::sqrt(apart / size);
}

// Calls `visit` with each model that can be opened, and names the others on the page.
template <class Visit>
void for_each_model(Page& page, const std::vector<fs::path>& files, const TrainedModel& like,
                    const Visit& visit) {
  for (const fs::path& file : files) {
    try {
      const TrainedModel model = open_trained(file, Parameters::best);
      if (model.parameters.values().size() != like.parameters.values().size())
        refuse("{} holds another model", file.string());
      visit(model);
    } catch (const InputError& error) {
      page.paragraph(fmt::format("Left out: {}.", error.what()));
    }
  }
}

std::vector<fs::path> spread_evenly(const std::vector<fs::path>& files, size_t most) {
  if (files.size() <= most) return files;
  std::vector<fs::path> chosen(most);
  for (size_t i = 0; i < most; ++i) chosen[i] = files[i * (files.size() - 1) / (most - 1)];
  return chosen;
}

void add_filmstrip(Page& page, const TrainedModel& model,
                   const std::vector<std::pair<uint64_t, Matrix>>& frames) {
  // Features come early, so the frames lie closer together at the start.
  std::vector<size_t> shown;
  for (size_t f = 0; f < std::min(kFrames, frames.size()); ++f) {
    shown.push_back(
        std::max(f, size_t(std::lround(std::pow(frames.size(), double(f) / (kFrames - 1)))) - 1));
  }
  Matrix strip;
  for (size_t unit = 0; unit < frames[0].second.rows(); ++unit) {
    for (const size_t f : shown) strip.append(frames[f].second.view().row(unit));
  }
  page.picture(
      "development",
      draw_sheet(strip, model.settings().data.image, Shading::about_zero, shown.size()), strip,
      fmt::format("Each row is one of the most active units, in snapshots from step {} to step {}.",
                  frames[0].first, frames[shown.back()].first));
}

}  // namespace

void add_development(Page& page, const TrainedModel& model, const std::vector<size_t>& live) {
  const std::vector<fs::path> files =
      spread_evenly(snapshots_in(folder_of_run(model.file)), kMostSnapshots);
  if (files.empty()) return;
  page.heading("How it got there");
  const Matrix final = rows_at(model.fitted().features(), live, kMostFeatures);
  std::vector<Series> movement;
  std::vector<std::string> moving;
  for (const Array& array : model.parameters.arrays()) {
    if (!array.name.ends_with("weights") || movement.size() == kMostSeries) continue;
    moving.push_back(array.name);
    movement.push_back({weights_in_words(array.name)});
  }
  Series present{"features"};
  std::vector<double> since(final.rows(), kNotANumber);
  std::vector<std::pair<uint64_t, Matrix>> frames;
  for_each_model(page, files, model, [&](const TrainedModel& snapshot) {
    for (size_t m = 0; m < moving.size(); ++m) {
      movement[m].x.push_back(double(snapshot.header.step));
      movement[m].y.push_back(
          {distance(snapshot.parameters[moving[m]], model.parameters[moving[m]])});
    }
    const Matrix features = rows_at(snapshot.fitted().features(), live, kMostFeatures);
    const Matrix alike = similarities(features, final, ignores_sign(model));
    for (size_t f = 0; f < since.size(); ++f)
      since[f] = alike[f][f] < kSameFeature ? kNotANumber
                                            : std::fmin(since[f], double(snapshot.header.step));
    present.x.push_back(double(snapshot.header.step));
    present.y.push_back(
        {double(std::ranges::count_if(since, [](double step) { return !std::isnan(step); }))});
    frames.emplace_back(snapshot.header.step,
                        features.view().slice(0, std::min<size_t>(6, features.rows())));
  });
  if (frames.empty()) return;
  page.chart("weight-movement",
             line_chart(movement, {"step", "distance from the final weights (relative)"}),
             "How far each matrix of weights still had to move, as a share of its final size.");
  Chart appearance =
      line_chart({present}, {.x = "step", .y = "features in place", .y_from_zero = true});
  appearance.numbers = {};
  for (size_t f = 0; f < since.size(); ++f)
    appearance.numbers.add_row({{"unit", live[f]}, {"in place from step", since[f]}});
  page.chart("feature-appearance", appearance,
             fmt::format("When the features appeared: how many of {} first-layer units were within "
                         "a cosine of {} of their final weights.",
                         since.size(), kSameFeature));
  if (model.settings().data.image.height > 0) add_filmstrip(page, model, frames);
}

void add_agreement(Page& page, const TrainedModel& model, const std::vector<size_t>& live,
                   std::span<const RunRecord> runs) {
  std::vector<fs::path> files;
  for (const RunRecord& run : runs) {
    if (run.state == RunState::finished && run.file != model.file) files.push_back(run.file);
  }
  if (files.empty()) return;
  page.heading("Which features every seed finds");
  const Matrix features = rows_at(model.fitted().features(), live, kMostFeatures);
  std::vector<size_t> found(features.rows());
  size_t others = 0;
  for_each_model(page, spread_evenly(files, kMostSeeds), model, [&](const TrainedModel& other) {
    const std::vector<float> matches =
        matched_similarities(features, other.fitted().features(), ignores_sign(model));
    for (size_t f = 0; f < found.size(); ++f) found[f] += matches[f] >= kSameFeature ? 1 : 0;
    ++others;
  });
  if (others == 0) return;

  std::vector<size_t> order(found.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](size_t f) { return found[f]; });
  Series shares{"features"};
  for (const size_t f : order) {
    shares.x.push_back(double(shares.x.size() + 1));
    shares.y.push_back({100 * double(found[f]) / double(others)});
  }
  page.paragraph(fmt::format(
      "This seed's {} were paired with the units of {} by optimal assignment. Counting a cosine of "
      "{} as the "
      "same feature, every seed finds {} of them, and {} are luck, found by fewer than half.",
      counted(found.size(), "live first-layer unit"), counted(others, "other seed"), kSameFeature,
      std::ranges::count(found, others),
      std::ranges::count_if(found, [&](size_t n) { return 2 * n < others; })));
  page.chart("agreement",
             line_chart({shares}, {.x = "feature, from the most to the least often found",
                                   .y = "other seeds that find it (%)",
                                   .y_from_zero = true}),
             "How often each feature is found.");
  const Matrix sorted = rows_at(features, order, 120);
  page.picture("features-by-agreement",
               draw_sheet(sorted, model.settings().data.image, Shading::about_zero), sorted,
               fmt::format("The first {} features in the same order, row by row.", sorted.rows()));
}

}  // namespace helmholtz
