// Lateral weights L, from each unit of a layer to those after it (Frey, 1998). Given the layer
// above, h,
//
//     logit of unit j = (h W + b)_j + sum over the units i before j of state_i L_ij
//
// The units are cut into groups of consecutive ones, and only those of one group are connected. So
// the matrix is [units, units in a group], and column c of row i leads to unit c of i's own group.
// It is zero wherever that unit does not come after i. Up to a width of 2,048 there is one group.
#pragma once

#include <algorithm>

#include "data/decisions.h"
#include "math/bit_product.h"

namespace helmholtz {

// The order in which a layer's units are decided. Only the data layer can go backward, from its
// last column to its first. The decisions within one column of a table always go forward.
enum class Direction { forward, backward };

constexpr Direction direction_of(size_t layer, Direction of_data) {
  return layer == 0 ? of_data : Direction::forward;
}

// Which of `count` units or columns has this turn.
constexpr size_t in_turn(size_t turn, size_t count, Direction direction) {
  return direction == Direction::forward ? turn : count - 1 - turn;
}

// Past the width of one group, memory grows only in proportion to the units.
constexpr size_t lateral_group_size(size_t units) { return units <= 2048 ? units : 256; }

// The units from `first` up to `end`.
struct UnitRange {
  size_t first;
  size_t end;

  size_t size() const { return end - first; }
};

inline UnitRange group_of(size_t unit, size_t units) {
  const size_t size = lateral_group_size(units);
  const size_t first = unit / size * size;
  return {first, std::min(units, first + size)};
}

// The units of `range`, which lies in one group, and those of the group that come after them.
inline UnitRange with_later_units(UnitRange range, size_t units, Direction direction) {
  const UnitRange group = group_of(range.first, units);
  return direction == Direction::forward ? UnitRange{range.first, group.end}
                                         : UnitRange{group.first, range.end};
}

inline UnitRange with_earlier_units(UnitRange range, size_t units, Direction direction) {
  return with_later_units(
      range, units, direction == Direction::forward ? Direction::backward : Direction::forward);
}

// Adds what a `unit` that is on gives to those after it, from its row of weights.
template <class T>
void add_lateral_row(size_t unit, const T* weights, std::span<T> logits, Direction direction) {
  const size_t group_start = group_of(unit, logits.size()).first;
  const UnitRange targets = with_later_units({unit, unit + 1}, logits.size(), direction);
  for (size_t target = targets.first; target < targets.end; ++target)
    logits[target] += weights[target - group_start];
}

// sums = states L
void lateral_sums(ConstView lateral, Direction direction, ConstBits states, BitProduct& product,
                  Matrix& sums);

// Decides the units of each row in turn: one is on if its logit is then above its threshold. The
// logits gain their lateral sums. `thresholds` may have no rows, which stands for zeros.
void decide_in_turn(ConstView lateral, Direction direction, ConstView thresholds, View logits,
                    BitMatrix& states);

// Zeroes the backward weights that a table cannot have: those within a column, and those from the
// units that mark gaps.
void keep_between_columns(View lateral, const Decisions& decisions);

// A row's missing columns, in turn.
std::vector<size_t> missing_in_turn(const Decisions& decisions, Direction direction,
                                    const Word* counted);

// Those of them that come before a known one, which lateral weights make its causes.
std::vector<size_t> missing_causes(const Decisions& decisions, Direction direction,
                                   const Word* counted);

}  // namespace helmholtz
