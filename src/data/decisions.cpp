#include "data/decisions.h"

#include <cmath>

namespace helmholtz {

void Decisions::add_chances(size_t column, const float* logits, double weight,
                            std::span<double> sums) const {
  const size_t first = firsts[column];
  std::vector<double> reached(leaves(column), weight);  // for each unit
  if (leaves(column) == 1) sums[0] += weight;
  for (size_t unit = first; unit < firsts[column + 1]; ++unit) {
    const double on = reached[unit - first] / (1 + double(std::exp(-logits[unit])));
    const std::array chances{reached[unit - first] - on, on};
    for (const size_t state : {0, 1}) {
      const Node node = next[unit][state];
      if (node < 0) sums[leaf_of(node)] += chances[state];
      if (node >= 0) reached[size_t(node) - first] = chances[state];
    }
  }
}

std::vector<Decisions::Path> Decisions::paths(size_t column) const {
  const size_t first = firsts[column];
  std::vector<Path> to_leaves(leaves(column));
  auto to_units = to_leaves;
  for (size_t unit = first; unit < firsts[column + 1]; ++unit) {
    for (const bool on : {false, true}) {
      const Node node = next[unit][on ? 1 : 0];
      auto& path = node < 0 ? to_leaves[leaf_of(node)] : to_units[size_t(node) - first];
      path = to_units[unit - first];
      path.emplace_back(unit, on);
    }
  }
  return to_leaves;
}

Matrix first_decisions(const Decisions& decisions, ConstView rows) {
  Matrix firsts(rows.rows, decisions.columns());
  for (size_t r = 0; r < rows.rows; ++r) {
    for (size_t c = 0; c < decisions.columns(); ++c)
      firsts[r][c] = decisions.leaves(c) > 1 ? rows[r][decisions.firsts[c]] : 0;
  }
  return firsts;
}

}  // namespace helmholtz
