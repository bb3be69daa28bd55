// How a row's cells lie on the binary units of a model.
//
// Each column is a tree of yes-or-no decisions, such as "is it above the median?", and each
// decision is a unit. A cell is the path from the root to a leaf. Only the units on that path are
// *counted* in the row's likelihood, and all others are off. A missing cell has no counted unit, so
// its probability is 1. A column of bits is a tree of one decision.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "core/bits.h"

namespace helmholtz {

struct Decisions {
  // A node is a unit's number or, if it is negative, the complement of a leaf's.
  using Node = int32_t;

  std::vector<uint32_t> firsts{0};        // column c has the units from firsts[c] to firsts[c + 1]
  std::vector<std::array<Node, 2>> next;  // after a unit that is off, or on; always a later one

  static Decisions of_bits(size_t columns) {
    Decisions bits{{}, std::vector<std::array<Node, 2>>(columns, {~0, ~1})};
    for (uint32_t c = 0; c <= columns; ++c) bits.firsts.push_back(c);
    return bits;
  }

  size_t columns() const { return firsts.size() - 1; }
  size_t units() const { return next.size(); }
  size_t leaves(size_t column) const { return firsts[column + 1] - firsts[column] + 1; }
  // Whether a layer of this width is nothing but the columns' bits.
  bool are_bits(size_t width) const {
    return units() == width && columns() == width &&
           std::ranges::adjacent_find(firsts) == firsts.end();
  }

  std::vector<size_t> missing_columns(const Word* counted) const {
    std::vector<size_t> missing;
    for (size_t c = 0; c < columns(); ++c) {
      if (leaves(c) > 1 && !get_bit(counted, firsts[c])) missing.push_back(c);
    }
    return missing;
  }

  // Follows `decide(unit)` from the column's root, and returns the leaf.
  template <class Decide>
  size_t walk(size_t column, const Decide& decide) const {
    Node node = leaves(column) > 1 ? Node(firsts[column]) : ~0;
    while (node >= 0) node = next[size_t(node)][decide(size_t(node)) ? 1 : 0];
    return size_t(~node);
  }

  size_t leaf_in(size_t column, const Word* states) const {
    return walk(column, [&](size_t unit) { return get_bit(states, unit); });
  }
};

}  // namespace helmholtz
