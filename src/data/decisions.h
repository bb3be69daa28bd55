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
#include <map>
#include <vector>

#include "core/bits.h"

namespace helmholtz {

struct Decisions {
  // A node is a unit's number or, if it is negative, the complement of a leaf's.
  using Node = int32_t;

  std::vector<uint32_t> firsts{0};        // column c has the units from firsts[c] to firsts[c + 1]
  std::vector<std::array<Node, 2>> next;  // after a unit that is off, or on; always a later one

  // Recognition has to tell a gap from a cell whose decisions are all "no". So a column that had
  // gaps in training has one more unit, which is on for a gap. These follow all others, and never
  // count.
  std::map<size_t, size_t> gap_units = {};  // by column

  static size_t leaf_of(Node node) { return ~size_t(node); }

  static Decisions of_bits(size_t columns) {
    Decisions bits{{}, std::vector<std::array<Node, 2>>(columns, {~0, ~1})};
    for (uint32_t c = 0; c <= columns; ++c) bits.firsts.push_back(c);
    return bits;
  }

  size_t columns() const { return firsts.size() - 1; }
  size_t units() const { return next.size(); }
  size_t width() const { return units() + gap_units.size(); }
  size_t leaves(size_t column) const { return firsts[column + 1] - firsts[column] + 1; }
  bool are_bits() const {
    return width() == columns() && gap_units.empty() &&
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
    return leaf_of(node);
  }

  void clear(size_t column, Word* units) const {
    for (size_t unit = firsts[column]; unit < firsts[column + 1]; ++unit)
      assign_bit(units, unit, false);
  }

  void mark_gap(size_t column, Word* states) const {
    if (const auto found = gap_units.find(column); found != gap_units.end())
      set_bit(states, found->second);
  }

  // Adds `weight` times each leaf's probability to `sums`, given the units' logits.
  void add_chances(size_t column, const float* logits, double weight, std::span<double> sums) const;

  using Path = std::vector<std::pair<size_t, bool>>;  // units, with their states
  std::vector<Path> paths(size_t column) const;       // to each leaf

  // For units that are off in both until then.
  static void follow(const Path& path, Word* states, Word* counted) {
    for (const auto& [unit, on] : path) {
      set_bit(states, unit, on);
      set_bit(counted, unit);
    }
  }

  size_t leaf_in(size_t column, const Word* states) const {
    return walk(column, [&](size_t unit) { return get_bit(states, unit); });
  }
};

// Of rows with a value for each unit, each column's first: for an ordered one, that of "is it in
// the upper half?". A column without units gets 0.
Matrix first_decisions(const Decisions& decisions, ConstView rows);

}  // namespace helmholtz
