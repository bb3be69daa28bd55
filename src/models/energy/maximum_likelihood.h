// The gradient of the log-likelihood, which is the mean gradient of the energy on the model's own
// samples less that on the data. Persistent chains stand in for the samples (Tieleman, 2008): each
// step moves them once.
//
// Chains cross between modes too slowly to follow the modes' masses, and training would swing ever
// wider. So each chain has a weight, which a change of the parameters multiplies by exp(E before -
// E after) (Carbone, Hua, Coste and Vanden-Eijnden, 2023).
#pragma once

#include "models/energy/chains.h"
#include "models/energy/score_matching.h"

namespace helmholtz {

// What a State needs for the chains. Each shard has its own.
std::vector<Array> chain_arrays(size_t chains, size_t dimensions);

class MaximumLikelihood {
 public:
  static void start_chains(const Hierarchy& hierarchy, ConstView rows, State& state);

  // Moves the chains in `state`, and finds the gradients on them and on `rows`, which must be as
  // many.
  void find_gradients(const Hierarchy& hierarchy, ConstView rows, State& state, Stream& stream);

  // These follow `find_gradients`. For epsilon it is with respect to its logarithm.
  ScoreMatching::Gradients& gradients(size_t layer) { return gradients_[layer]; }
  double epsilon_gradient() const { return epsilon_gradient_; }

  // At the chains, and then at the rows.
  ConstView points() const { return points_; }
  const Landscape& landscape() const { return landscape_; }

 private:
  std::vector<double> advance_chains(const Hierarchy& hierarchy, ConstView rows, State& state,
                                     Stream& stream);

  Chains chains_;
  Matrix points_;
  Matrix signs_;  // one row: each point's weight in the gradient
  Landscape landscape_;
  Matrix scratch_;
  std::vector<ScoreMatching::Gradients> gradients_;
  double epsilon_gradient_ = 0;
};

}  // namespace helmholtz
