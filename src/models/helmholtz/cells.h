// Drawing a table's cells from the data layer, one decision after another.
#pragma once

#include <cmath>

#include "math/random.h"
#include "models/helmholtz/machine.h"

namespace helmholtz {

// For one row. Under lateral weights the columns must come in turn.
struct CellDrawer {
  const Machine& machine;
  std::span<float> logits;  // they gain the lateral sums of what is drawn
  Word* states;             // off for the column's units until then
  Word* counted;

  // Returns the cell's log-probability.
  double draw(size_t column, Stream& stream) const {
    double chance = 1;
    machine.decisions->walk(column, [&](size_t unit) {
      const double probability = 1 / (1 + double(std::exp(-logits[unit])));
      const bool on = stream.uniform() < probability;
      chance *= on ? probability : 1 - probability;
      set_bit(states, unit, on);
      set_bit(counted, unit);
      if (on && machine.has_laterals(0))
        add_lateral_row(unit, machine.lateral[0][unit], logits, machine.data_direction);
      return on;
    });
    return std::log(chance);
  }
};

}  // namespace helmholtz
