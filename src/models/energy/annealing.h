// Annealed importance sampling (Neal) with Hamiltonian moves, from the unit Gaussian that fits
// whitened data to the model. Chains pass through the energies E_t = (1 - t) |x|^2 / 2 + t E(x) as
// t rises from 0 to 1, and each step adds E_before(x) - E_after(x) to a chain's log weight.
#pragma once

#include <vector>

#include "core/error.h"
#include "math/random.h"
#include "models/energy/hierarchy.h"

namespace helmholtz {

struct Annealed {
  Matrix points;                    // each is close to a draw from the model
  std::vector<double> log_weights;  // each weight is an unbiased estimate of Z
};

// It returns early, with nothing of use, if `stop` says so.
Annealed anneal(const Hierarchy& hierarchy, size_t chains, size_t temperatures,
                const Stream& stream, const StopRequest& stop = never_stop);

}  // namespace helmholtz
