#pragma once

#include <vector>

#include "models/helmholtz/machine.h"

namespace helmholtz {

// The exact likelihood, by summing over every state of each hidden layer from the top down.
class Enumeration {
 public:
  // Refuses a machine that is too wide.
  explicit Enumeration(const Machine& machine);

  // Whether it costs little beside an estimate.
  static bool is_cheap(const Machine& machine);

  // In nats.
  double log_probability(ConstBits row);
  double log_probability(const DataRows& row) { return log_probability(row.states); }

 private:
  double log_probability_with_laterals(ConstBits row);

  // For each state h of the layer above, log p(h, row) = constant[h] + row * table[:, h], where the
  // table has the logits given h, and the constant is log p(h) + log p(all units off | h).
  Matrix table_;
  Matrix constants_;
  Matrix joint_;

  // Lateral sums change the logits with each row, so then the table is [h, units], and the constant
  // is log p(h) alone.
  ConstView lateral_;
  Conditional lateral_layer_;

  LayerScratch scratch_;
};

}  // namespace helmholtz
