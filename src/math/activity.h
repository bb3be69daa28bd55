// One example on its way through layers of stochastic binary units. A `layer` is a matrix
// [from + 1, to] of weights whose last row is the bias. `uniforms` hold a number in (0, 1] for each
// unit.
#pragma once

#include <cstdint>
#include <vector>

#include "core/bits.h"

namespace helmholtz {

// One example's states in one layer, both as bits and as the rows of a layer that they select.
struct Activity {
  explicit Activity(size_t units) : units(units), bits(words_for(units)), rows(units + 8) {}

  size_t units;
  std::vector<Word> bits;
  std::vector<uint32_t> rows;
  size_t count = 0;  // of units that are on
};

// The operations of online learning, where a whole step takes about a microsecond.
void list_active_units(Activity& activity);
void draw_activity(const View& layer, const Activity& from, const float* uniforms, Activity& to);
void apply_delta_rule(const View& layer, const Activity& from, const Activity& target, float rate);

}  // namespace helmholtz
