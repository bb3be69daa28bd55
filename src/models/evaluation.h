#pragma once

#include <algorithm>
#include <functional>

#include "core/auto.h"
#include "core/error.h"
#include "core/figures.h"

namespace helmholtz {

// A measurement cut into blocks that depend on nothing but their number, so that it can be spread
// over ranks, interrupted and resumed, always with the same result. It refers to the parameters and
// examples that it was made from.
struct Evaluation {
  uint64_t blocks = 0;
  size_t quantities = 0;
  size_t rows = 0;        // examples, which fill the first blocks
  size_t block_rows = 0;  // in each of those but the last
  // The tally is worthless if `stop` returned true meanwhile.
  std::function<Tally(uint64_t block, const StopRequest& stop)> measure;
  std::function<Figures(const Tally& total)> conclude;
  // In words, by name: how the likelihood is found, and what it is a density over.
  std::vector<std::pair<std::string, std::string>> remarks = {};
  // After each of these numbers of blocks it ends early, if the tally so far `is_settled`.
  std::vector<uint64_t> pauses = {};
  std::function<bool(const Tally& total)> is_settled = {};

  // Up to where to measure next, once the first blocks are `done`. No further, if it has ended.
  uint64_t next_pause(uint64_t done, const Tally& total) const {
    if (std::ranges::binary_search(pauses, done) && is_settled(total)) return done;
    const auto next = std::ranges::upper_bound(pauses, done);
    return next == pauses.end() ? blocks : *next;
  }

  // Whether saved progress was cut up in the same way, which another version's need not be.
  bool continues(const PartialTally& partial) const {
    return partial.blocks <= blocks && partial.tally.sums.size() == Tally(quantities).sums.size() &&
           (partial.block_rows == 0 || partial.block_rows == block_rows) &&
           partial.tally.count() == double(std::min(rows, partial.blocks * block_rows));
  }
};

inline Figures evaluate_now(const Evaluation& evaluation) {
  Tally total(evaluation.quantities);
  for (uint64_t block = 0; block < evaluation.next_pause(block, total); ++block) {
    total.merge(evaluation.measure(block, never_stop).sums);
  }
  return evaluation.conclude(total);
}

struct RowLikelihood {
  double nats = 0;
  double shortfall = 0;  // an estimate of how much too low it is
};

// `samples` is the effort spent on the likelihood; 1 or less spends none.
struct EvaluationRequest {
  size_t rows = 0;  // the first so many of the examples
  Auto<size_t> samples = 1;
  bool exact = false;
  size_t annealing_steps = 0;  // 0 takes ever more, until the estimate has converged
  size_t most_annealing_steps = 16'000;
};

}  // namespace helmholtz
