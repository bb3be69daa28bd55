#include "models/helmholtz/laterals.h"

namespace helmholtz {

// A panel of columns needs only the rows of its own units and earlier ones, which saves nearly
// half.
void lateral_sums(ConstView lateral, Direction direction, ConstBits states, BitProduct& product,
                  Matrix& sums) {
  constexpr size_t kPanel = 128;
  sums.reshape(states.rows, states.cols);
  for (size_t first = 0; first < states.cols; first += kPanel) {
    const UnitRange group = group_of(first, states.cols);
    const UnitRange targets{first, std::min(first + kPanel, group.end)};
    const UnitRange sources = with_earlier_units(targets, states.cols, direction);
    product.multiply(
        states.columns(sources.first, sources.size()),
        lateral.slice(sources.first, sources.size()).columns(first - group.first, targets.size()),
        nullptr, sums.view().columns(first, targets.size()));
  }
}

void decide_in_turn(ConstView lateral, Direction direction, ConstView thresholds, View logits,
                    BitMatrix& states) {
  states = BitMatrix(logits.rows, logits.cols);
  for (size_t r = 0; r < logits.rows; ++r) {
    for (size_t turn = 0; turn < logits.cols; ++turn) {
      const size_t unit = in_turn(turn, logits.cols, direction);
      if (logits[r][unit] <= (thresholds.rows > 0 ? thresholds[r][unit] : 0)) continue;
      set_bit(states[r], unit);
      add_lateral_row(unit, lateral[unit], logits.row(r), direction);
    }
  }
}

void keep_between_columns(View lateral, const Decisions& decisions) {
  for (size_t column = 0; column < decisions.columns(); ++column) {
    for (size_t unit = decisions.firsts[column]; unit < decisions.firsts[column + 1]; ++unit) {
      const size_t group_start = group_of(unit, lateral.rows).first;
      const size_t first = std::max<size_t>(decisions.firsts[column], group_start);
      std::fill_n(lateral[unit] + (first - group_start), unit - first, 0.0F);
    }
  }
  std::ranges::fill(lateral.slice(decisions.units(), decisions.gap_units.size()).with_padding(),
                    0.0F);
}

std::vector<size_t> missing_in_turn(const Decisions& decisions, Direction direction,
                                    const Word* counted) {
  std::vector<size_t> missing = decisions.missing_columns(counted);
  if (direction == Direction::backward) std::ranges::reverse(missing);
  return missing;
}

std::vector<size_t> missing_causes(const Decisions& decisions, Direction direction,
                                   const Word* counted) {
  std::vector<size_t> missing = missing_in_turn(decisions, direction, counted);
  for (size_t turn = decisions.columns(); turn-- > 0 && !missing.empty();) {
    const size_t column = in_turn(turn, decisions.columns(), direction);
    if (decisions.leaves(column) == 1) continue;
    if (column != missing.back()) break;
    missing.pop_back();
  }
  return missing;
}

}  // namespace helmholtz
