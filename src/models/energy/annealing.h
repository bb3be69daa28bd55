// Annealed importance sampling (Neal, 2001). Chains pass through the energies (1 - t) B + t E
// between a Gaussian's and the model's, and each change of t adds the energy before less the energy
// after to a chain's log weight. Forwards, the mean weight estimates Z / Z_B, and its logarithm
// errs low. Backwards, from points that are like the model's, it estimates Z_B / Z, so that the log
// Z from it errs high (Burda, Grosse and Salakhutdinov, 2015).
//
// All of these return early, with nothing of use, if `stop` says so.
#pragma once

#include <vector>

#include "core/error.h"
#include "models/energy/chains.h"

namespace helmholtz {

// Where the model's mass lies, as far as a search from the data and from far outside it could find.
struct Terrain {
  Matrix landmarks;  // points in each mode that was found
  DiagonalGaussian base;
  float step = 0;  // that suits the model
};

// `rows` may have none.
Terrain explore(const Hierarchy& hierarchy, ConstView rows, const Stream& source,
                const StopRequest& stop);

// Each returns, for each chain, the logarithm of its estimate: of Z, and of 1 / Z.
std::vector<double> anneal_forwards(const Hierarchy& hierarchy, const Terrain& terrain,
                                    size_t chains, size_t temperatures, const Stream& source,
                                    const StopRequest& stop);
std::vector<double> anneal_backwards(const Hierarchy& hierarchy, const Terrain& terrain,
                                     ConstView rows, size_t temperatures, const Stream& source,
                                     const StopRequest& stop);

// Annealed chains, resampled by their weights, and then left to move apart again.
Matrix draw_from_model(const Hierarchy& hierarchy, size_t count, Stream& stream);

}  // namespace helmholtz
