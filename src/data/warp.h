// A rising function of each column that makes it about Gaussian. It takes skew, long tails and
// spikes off the model, whose chains then move more easily, and its Jacobian gives the density of
// the data back.
#pragma once

#include <vector>

#include "data/data_settings.h"
#include "data/whitening.h"

namespace helmholtz {

// Linear between knots, and beyond the outer ones an asinh that starts with the same slope. It has
// no rows where the data is left as it is.
struct Warp {
  Matrix inputs;   // [columns, knots]
  Matrix outputs;  // likewise

  bool is_identity() const { return inputs.rows() == 0; }
};

// smooth: asinh((x - offset) / scale), which spans all from a line to a logarithm. quantiles: each
// column's own quantiles go to those of a Gaussian.
Warp fit_warp(const ChosenRows& rows, Warping kind);

// How many numbers such a warp fits to each column of so many rows.
size_t warp_parameters(Warping kind, size_t rows);

// In place. Returns the logarithm of the Jacobian at each row.
std::vector<float> apply_warp(const Warp& warp, View rows);
void undo_warp(const Warp& warp, View rows);

}  // namespace helmholtz
