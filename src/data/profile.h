#pragma once

#include <vector>

#include "data/binarization.h"
#include "data/rounding.h"
#include "data/schema.h"
#include "data/warp.h"
#include "data/whitening.h"

namespace helmholtz {

// What a run finds out about its training data, once. It is stored with the run, and later data is
// read and prepared by it.
struct Profile {
  Schema schema;
  size_t training_rows = 0;  // in all shards; 0 for the generator, and where it was not stored

  // For a model of bits.
  std::vector<double> means;  // of the training rows
  GreyScale grey;             // empty unless it binarizes

  // For a model of real numbers, in the order in which they are applied.
  Rounding rounding;
  Warp warp;
  Whitening whitening;
  std::vector<float> tolerance;  // see fit_tolerance
  // Only with a warp: the whitening of the rows without it. Likelihoods are densities over the
  // space that this leads to, and the baseline is the unit Gaussian there.
  Whitening unwarped;

  const Whitening& linear() const { return warp.is_identity() ? whitening : unwarped; }
  bool whitens() const { return whitening.matrix.cols() > 0; }
};

}  // namespace helmholtz
