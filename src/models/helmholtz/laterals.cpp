#include "models/helmholtz/laterals.h"

namespace helmholtz {

// A panel of columns needs only the rows down to its own last unit, which saves nearly half.
void lateral_sums(ConstView lateral, ConstBits states, BitProduct& product, Matrix& sums) {
  constexpr size_t kPanel = 128;
  sums.reshape(states.rows, states.cols);
  for (size_t first = 0; first < states.cols; first += kPanel) {
    const UnitGroup group = group_of(first, states.cols);
    const size_t targets = std::min(kPanel, group.end - first);
    const size_t sources = first + targets - group.first;
    product.multiply(
        {states.data + group.first / kWordBits, states.rows, sources, states.stride},
        {lateral[group.first] + (first - group.first), sources, targets, lateral.stride}, nullptr,
        {sums[0] + first, states.rows, targets, sums.view().stride});
  }
}

void decide_in_turn(ConstView lateral, ConstView thresholds, View logits, BitMatrix& states) {
  states = BitMatrix(logits.rows, logits.cols);
  for (size_t r = 0; r < logits.rows; ++r) {
    for (size_t unit = 0; unit < logits.cols; ++unit) {
      if (logits[r][unit] <= (thresholds.rows > 0 ? thresholds[r][unit] : 0)) continue;
      set_bit(states[r], unit);
      add_lateral_row(unit, lateral[unit], logits.row(r));
    }
  }
}

}  // namespace helmholtz
