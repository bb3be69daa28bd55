// Annealed importance sampling (Neal, 2001) of one row's explanations.
//
// Recognition was trained on other rows, and can be sure of the wrong causes for this one. So it
// only gives a first guess. Chains start from independent units, q(h), and move through
//
//     q(h)^(1 - beta) p(row, h)^beta        for beta from 0 to 1
//
// by Metropolis's rule, with proposals from q itself: a unit that is nearly always in one state
// then costs next to nothing. Trial chains fit q to the row, and show how many steps the row needs.
//
// Missing cells are summed out. Under lateral weights they are causes of later cells, and the
// chains move them too.
#pragma once

#include "models/helmholtz/explanation.h"
#include "models/helmholtz/sweep.h"

namespace helmholtz {

class Annealer {
 public:
  // The machine must outlive it.
  explicit Annealer(const Machine& machine);

  // Makes ready for one row. Returns the trial chains' rough estimate of its log-likelihood.
  double adapt(const DataRows& row, Stream& stream);

  // Runs a fresh chain, and returns its log weight.
  double run_chain(Stream& stream) { return anneal(steps_, stream); }

  // One step of the chain, wherever it has been put, which keeps the posterior as it is.
  void step(Stream& stream) { move(1, stream); }

  Explanation& chain() { return chain_; }

 private:
  // q for one layer, and what the trial chains have counted towards a better one.
  struct Proposal {
    Floats probabilities;
    Floats logits;
    std::vector<float> ones;
    std::vector<float> visits;
  };

  void recognize_with_fills(const DataRows& row, Stream& stream);
  void guess(const DataRows& row, Stream& stream);
  void count_states(float weight);
  size_t moved_units() const;
  void fade_counts(float factor);
  void learn_from_chain(size_t steps, Stream& stream);
  void refit_proposals(double stray_units);

  double start_chain(Stream& stream);        // returns log q
  double move(double beta, Stream& stream);  // returns the change in log q
  double move_cell(size_t column, double beta, Stream& stream);
  double propose_cell(size_t column, Stream& stream);
  double anneal(size_t steps, Stream& stream);  // returns the log weight

  const Machine& machine_;
  Explanation chain_;
  size_t steps_ = 0;
  std::vector<Proposal> proposals_;
  double best_standing_ = 0;  // of the trial chains, to which their counts are relative
  std::vector<size_t> moved_columns_;
  Sweep sweep_;
  Floats uniforms_;
  std::vector<Word> proposed_;
  std::vector<Word> proposed_counted_;
};

}  // namespace helmholtz
