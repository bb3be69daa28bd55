// The logarithm of the partition function Z, with an interval that holds it.
#pragma once

#include <memory>
#include <optional>

#include "models/energy/annealing.h"
#include "models/evaluation.h"

namespace helmholtz {

// Known only for one square Student-t layer without epsilon.
std::optional<double> exact_log_partition(const Hierarchy& hierarchy);

struct Partition {
  double forward = kNotANumber;   // from annealing forwards, which errs low
  double backward = kNotANumber;  // and backwards, which errs high
  double low = kNotANumber;       // both of them, and two standard errors beyond
  double high = kNotANumber;
  double value = kNotANumber;  // not a number unless the two agree
  double error = kNotANumber;
  double effective_chains = kNotANumber;  // forwards
  double temperatures = 0;
};

// Annealing in both directions, in rounds of ever more temperatures, cut into the blocks of an
// Evaluation. Each block gives two numbers, which are zero until it is done.
class PartitionEstimator {
 public:
  // The backward chains start from `rows`, or if there are none from landmarks.
  PartitionEstimator(Hierarchy hierarchy, ConstView rows, uint64_t seed,
                     const EvaluationRequest& request);

  size_t blocks_in_round() const { return 2 * blocks_each_way_; }
  size_t rounds() const { return temperatures_.size(); }
  std::array<double, 2> measure(size_t block, const StopRequest& stop);

  // From the last round that is done, given the numbers of all blocks one after another.
  Partition conclude(std::span<const double> numbers) const;

 private:
  Hierarchy hierarchy_;
  ConstView rows_;
  uint64_t seed_;
  size_t chains_;  // each way
  size_t blocks_each_way_;
  std::vector<size_t> temperatures_;  // in each round
  std::optional<Terrain> terrain_;    // once it is needed
};

}  // namespace helmholtz
