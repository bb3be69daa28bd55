// Whether a table's columns should be warped. A warp mends each column's own shape, but bends the
// straight relations between columns, which can cost more than it gains.
#pragma once

#include "data/warp.h"

namespace helmholtz {

// The kind under which Gaussians fit best: one for all rows, and one for each cluster of them.
Warping choose_warp(const ChosenRows& chosen, Auto<double> shrinkage);

}  // namespace helmholtz
