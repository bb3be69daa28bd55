#include "models/helmholtz/bars_structure.h"

#include <limits>

namespace helmholtz {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

bool has_orientation_unit(ConstView weights, const std::vector<std::optional<size_t>>& units) {
  for (size_t top = 0; top < weights.rows; ++top) {
    size_t agreeing = 0;
    size_t opposing = 0;
    for (size_t bar = 0; bar < units.size(); ++bar) {
      const auto& unit = units[bar];
      const float vote = unit ? weights[top][*unit] * (bar < units.size() / 2 ? 1.0F : -1.0F) : 0;
      agreeing += vote > 0 ? 1 : 0;
      opposing += vote < 0 ? 1 : 0;
    }
    if (std::max(agreeing, opposing) == units.size()) return true;
  }
  return false;
}

}  // namespace

std::vector<std::optional<size_t>> bar_units(const Machine& machine, ConstBits bars) {
  const ConstView weights = weights_of(machine.generative[0]);
  std::vector<std::optional<size_t>> units(bars.rows);
  for (size_t bar = 0; bar < bars.rows; ++bar) {
    float clearest = 2;
    for (size_t unit = 0; unit < weights.rows; ++unit) {
      float weakest = kInfinity;
      for_each_one(bars.row(bar), [&](size_t c) { weakest = std::min(weakest, weights[unit][c]); });
      bool found = weakest > clearest;
      for (size_t c = 0; c < weights.cols && found; ++c) {
        found = get_bit(bars[bar], c) || weakest > 2 * weights[unit][c];
      }
      if (!found) continue;
      clearest = weakest;
      units[bar] = unit;
    }
  }
  return units;
}

Figures bars_structure(const Machine& machine, ConstBits bars) {
  const auto units = bar_units(machine, bars);
  const auto found = std::ranges::count_if(units, [](auto unit) { return unit.has_value(); });
  const bool oriented = has_orientation_unit(weights_of(machine.generative[1]), units);
  return {{"bars_found", "", double(found)}, {"structure_found", "", oriented ? 1.0 : 0.0}};
}

}  // namespace helmholtz
