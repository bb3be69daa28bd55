// What explains one row, and how likely that makes it.
//
// There are three sources of weighted explanations, each of which can only err low. Recognition is
// quick, but can be sure of the wrong causes. The generative model alone covers all that few known
// cells leave open, but little else. Annealing finds what those miss, but keeps to a few modes. So
// each row tries them all, and then draws afresh from the best.
#pragma once

#include <functional>

#include "models/evaluation.h"
#include "models/helmholtz/annealer.h"

namespace helmholtz {

class Posterior {
 public:
  // The machine must outlive it.
  explicit Posterior(const Machine& machine) : machine_(machine), annealer_(machine) {}

  // Both take one row.
  RowLikelihood log_likelihood(const DataRows& row, Stream& stream);

  // Calls `visit` with `count` draws from the posterior. Each `run` of consecutive ones comes from
  // one chain, and different runs are as good as independent.
  void draw(const DataRows& row, size_t count, size_t run, Stream& stream,
            const std::function<void(const Explanation&)>& visit);

 private:
  enum class Source { recognition, prior, annealing };

  void choose_source(const DataRows& row, Stream& stream);
  const std::vector<double>& sample_plainly(Source source, const DataRows& row, Stream& stream);

  // Adds the log weights of one more batch from the chosen source. If there is a `keep`, it is
  // called for each with the annealer's chain in that explanation's states.
  void add_batch(const DataRows& row, Stream& stream, std::vector<double>& log_weights,
                 const std::function<void()>& keep = {});

  const Machine& machine_;
  Annealer annealer_;
  Sweep sweep_;
  Source source_ = Source::annealing;
  double worth_of_batch_ = 0;  // in independent draws
};

}  // namespace helmholtz
