#include <numeric>

#include "data/sheet.h"
#include "models/energy/energy_family.h"
#include "models/energy/hierarchy.h"

namespace helmholtz {

std::vector<Picture> energy_pictures(const Fitted& model, const LiveUnits& live) {
  const Matrix filters = model.features();
  const ImageShape image = model.settings.data.image;
  if (live[0].empty()) return {};
  const Matrix shown = rows_at(filters, live[0], 200);
  std::vector<Picture> pictures{
      {"filters", draw_sheet(shown, image, Shading::about_zero), shown,
       "The first layer's filters, most active first. Grey is zero, and each has its own scale."}};
  if (live.size() < 2 || live[1].empty() || filters.rows() < 10) return pictures;

  const Hierarchy hierarchy = hierarchy_in(model.parameters, model.settings);
  constexpr size_t kEach = 5;
  const bool signs = std::ranges::min(hierarchy.layers[1].weights.with_padding()) < 0;
  Matrix pools;
  for (const size_t unit : std::span(live[1]).first(std::min<size_t>(12, live[1].size()))) {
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
  pictures.push_back(
      {"pools", draw_sheet(pools, image, Shading::about_zero, 2 * kEach), pools,
       signs ? "Each row is one of the most active second-layer units: on the left its "
               "five most positive inputs, and on the right its "
               "five most negative. A blank means that it has no more of that sign."
             : "Each group of five, two to a row, holds the strongest inputs of one of the "
               "most active second-layer units. "
               "Their weights are all positive."});
  return pictures;
}

}  // namespace helmholtz
