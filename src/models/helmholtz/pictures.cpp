#include <fmt/format.h>

#include <cmath>

#include "data/sheet.h"
#include "models/helmholtz/bars_structure.h"
#include "models/helmholtz/machine_family.h"

namespace helmholtz {
namespace {

constexpr float kGrey = 0.55F;

// A square in the middle of a cell, whose area is the size of `share`, shaded at its edges.
void draw_square(View canvas, size_t top, size_t left, size_t cell, float share) {
  const float middle = float(cell) / 2;
  const float radius = middle * 0.95F * std::sqrt(std::min(std::abs(share), 1.0F));
  const auto covered = [&](size_t i) {
    return std::max(0.0F,
                    std::min(float(i + 1), middle + radius) - std::max(float(i), middle - radius));
  };
  for (size_t y = 0; y < cell; ++y) {
    for (size_t x = 0; x < cell; ++x) {
      canvas[top + y][left + x] =
          std::lerp(kGrey, share > 0 ? 1.0F : 0.0F, covered(x) * covered(y));
    }
  }
}

struct HintonDiagram {
  Matrix picture;
  Matrix numbers;  // for each unit: its incoming weights, its bias, its outgoing weights
  float largest = 0;
};

HintonDiagram draw_hinton(const Machine& machine, ConstView outgoing,
                          const std::vector<size_t>& units, ImageShape image) {
  const ConstView incoming = machine.generative[1];
  HintonDiagram diagram{{}, Matrix(units.size(), incoming.rows + outgoing.cols)};
  for (size_t u = 0; u < units.size(); ++u) {
    for (size_t r = 0; r < incoming.rows; ++r) diagram.numbers[u][r] = incoming[r][units[u]];
    std::ranges::copy(outgoing.row(units[u]), diagram.numbers[u] + incoming.rows);
  }
  // A few outliers would otherwise shrink all other squares to dots.
  std::vector<float> sizes = without_padding(diagram.numbers);
  for (float& size : sizes) size = std::abs(size);
  std::ranges::sort(sizes);
  diagram.largest = sizes[sizes.size() - 1 - sizes.size() / 200];

  const size_t columns = std::max<size_t>(shape_to_draw(image, outgoing.cols).width, 3);
  const size_t outgoing_columns = shape_to_draw(image, outgoing.cols).width;
  const size_t above = incoming.rows - 1;
  const size_t head_rows = std::max<size_t>(1, divide_up(above, columns - 2));
  const size_t across = std::clamp<size_t>(170 / columns, 1, 6);
  const size_t cell = std::clamp<size_t>(860 / (across * columns), 4, 14);
  const ImageShape block{(head_rows + divide_up(outgoing.cols, outgoing_columns)) * cell + 3,
                         columns * cell};
  Matrix blocks(units.size(), block.height * block.width);
  for (size_t u = 0; u < units.size(); ++u) {
    const View canvas{blocks[u], block.height, block.width, block.width};
    std::ranges::fill(canvas.with_padding(), kGrey);
    std::ranges::fill(canvas.row(head_rows * cell + 1), 0.8F);
    const auto share = [&](size_t index) {
      return diagram.numbers[u][index] / std::max(diagram.largest, 1e-30F);
    };
    for (size_t i = 0; i < above; ++i)
      draw_square(canvas, i / (columns - 2) * cell, i % (columns - 2) * cell, cell, share(i));
    draw_square(canvas, 0, (columns - 1) * cell, cell, share(above));
    for (size_t i = 0; i < outgoing.cols; ++i) {
      draw_square(canvas, (head_rows + i / outgoing_columns) * cell + 3,
                  i % outgoing_columns * cell, cell, share(incoming.rows + i));
    }
  }
  diagram.picture = lay_out(blocks, block, across, 1, 1);
  return diagram;
}

Picture draw_laterals(ConstView lateral) {
  const size_t units = std::min<size_t>(lateral.cols, 200);
  const size_t cell = std::min<size_t>(16, 800 / units);
  const Matrix shown(ConstView{lateral.data, units, units, lateral.stride});
  float largest = 1e-6F;
  for (const float weight : without_padding(shown)) largest = std::max(largest, std::abs(weight));
  Matrix picture(units * cell, units * cell);
  for (size_t i = 0; i < units * units; ++i)
    draw_square(picture, i / units * cell, i % units * cell, cell,
                shown[i / units][i % units] / largest);
  return {"laterals", picture, shown,
          fmt::format(
              "Lateral weights among the first {} data units, from the unit of the row to that of "
              "the column. White is positive, black is negative, and a full square is {:.2f}.",
              units, largest)};
}

}  // namespace

std::vector<Picture> machine_pictures(const Fitted& model, const LiveUnits& live) {
  const Machine machine = machine_in(model.parameters);
  const DataSettings& data = model.settings.data;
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
  std::ranges::for_each(live[0], add);
  for (size_t unit = 0; unit < machine.width(1); ++unit) add(unit);
  const HintonDiagram diagram = draw_hinton(machine, model.features(), units, data.image);
  std::vector<Picture> pictures{
      {"hinton-diagram", diagram.picture, diagram.numbers,
       fmt::format("Generative weights of {} first-layer units. Each block has the weights "
                   "from the layer above at its top left, the "
                   "bias at its top right, and the weights into the data under the line. "
                   "White is positive, black is negative, and a full "
                   "square is {:.2f} or more.",
                   units.size() < machine.width(1)
                       ? fmt::format("the {} most active of {}", units.size(), machine.width(1))
                       : "all",
                   diagram.largest)}};
  if (machine.has_laterals(0)) pictures.push_back(draw_laterals(machine.lateral[0]));
  return pictures;
}

}  // namespace helmholtz
