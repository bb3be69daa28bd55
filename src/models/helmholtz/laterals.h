// Lateral weights L, from each unit of a layer to those after it (Frey, 1998). Given the layer
// above, h,
//
//     logit of unit j = (h W + b)_j + sum over i < j of state_i L_ij
//
// The units are cut into groups of consecutive ones, and only those of one group are connected. So
// the matrix is [units, units in a group], and column c of row i leads to unit c of i's own group.
// It is zero wherever that unit does not come after i. Up to a width of 2,048 there is one group.
#pragma once

#include <algorithm>

#include "math/bit_product.h"

namespace helmholtz {

// Past the width of one group, memory grows only in proportion to the units.
constexpr size_t lateral_group_size(size_t units) { return units <= 2048 ? units : 256; }

// The units from `first` up to `end`.
struct UnitGroup {
  size_t first;
  size_t end;
};

inline UnitGroup group_of(size_t unit, size_t units) {
  const size_t size = lateral_group_size(units);
  const size_t first = unit / size * size;
  return {first, std::min(units, first + size)};
}

// Adds what a `unit` that is on gives to those after it, from its row of weights.
template <class T>
void add_lateral_row(size_t unit, const T* weights, std::span<T> logits) {
  const UnitGroup group = group_of(unit, logits.size());
  for (size_t later = unit + 1; later < group.end; ++later)
    logits[later] += weights[later - group.first];
}

// sums = states L
void lateral_sums(ConstView lateral, ConstBits states, BitProduct& product, Matrix& sums);

// Decides the units of each row in turn: one is on if its logit is then above its threshold. The
// logits gain their lateral sums. `thresholds` may have no rows, which stands for zeros.
void decide_in_turn(ConstView lateral, ConstView thresholds, View logits, BitMatrix& states);

}  // namespace helmholtz
