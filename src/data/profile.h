#pragma once

#include <vector>

#include "data/binarization.h"
#include "data/schema.h"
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

  // For a model of real numbers.
  Whitening whitening;
  std::vector<float> tolerance;  // see fit_tolerance

  bool whitens() const { return whitening.matrix.cols() > 0; }
};

}  // namespace helmholtz
