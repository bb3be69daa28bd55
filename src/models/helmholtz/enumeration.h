#pragma once

#include <vector>

#include "models/helmholtz/machine.h"

namespace helmholtz {

// The exact likelihood, by summing over every state of each hidden layer from the top down.
class Enumeration {
 public:
  // Refuses a machine that is too wide. Only one `for_cells` takes rows with counted units.
  explicit Enumeration(const Machine& machine, bool for_cells = false);

  // Whether it costs little beside an estimate.
  static bool is_cheap(const Machine& machine);

  // In nats. Under lateral weights it sums over the missing cells' values too, and gives NaN if
  // those are too many.
  double log_probability(const DataRows& row);

 private:
  double log_probability_by_states(const DataRows& row);
  double sum_over_cells(std::span<const size_t> missing, BitMatrix& states, BitMatrix& counted);

  // For each state h of the layer above, log p(h, row) = constant[h] + row * table[:, h], where the
  // table has the logits given h, and the constant is log p(h) + log p(all units off | h).
  Matrix table_;
  Matrix constants_;
  Matrix joint_;

  // Lateral sums and counted units change the logits with each row. Then it goes `by_states_`: the
  // table is [h, units], and the constant is log p(h) alone.
  bool by_states_ = false;
  ConstView lateral_;
  Direction direction_ = Direction::forward;
  std::shared_ptr<const Decisions> decisions_;
  Conditional below_;

  LayerScratch scratch_;
};

}  // namespace helmholtz
