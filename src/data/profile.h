#pragma once

#include <vector>

#include "data/binarization.h"
#include "data/coding.h"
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
  std::vector<double>
      means;       // of the training rows; under a coding, of those in which a unit counts
  GreyScale grey;  // empty unless it binarizes

  std::shared_ptr<const Coding> coding = {};  // null unless it takes a table of cells

  // For a model of real numbers, in the order in which they are applied.
  Rounding rounding;
  Warp warp;
  Whitening whitening;
  std::vector<float> tolerance;  // see fit_tolerance
  // Only with a warp: the whitening of the rows without it. Likelihoods are densities over the
  // space that this leads to, and the baseline is the unit Gaussian there.
  Whitening unwarped;

  const Whitening& linear() const { return warp.is_identity() ? whitening : unwarped; }
  // How a model of bits takes cells, also if it was trained on nothing but bits.
  std::shared_ptr<const Coding> cell_coding() const {
    return coding ? coding : Coding::of_bits(schema.width());
  }

  std::shared_ptr<const Decisions> decisions() const {
    if (coding) return {coding, &coding->decisions};
    return std::make_shared<Decisions>(Decisions::of_bits(schema.width()));
  }

  // Whether it holds a fit that has to be kept, since making it again could give another one.
  bool is_fitted() const { return whitens() || coding != nullptr; }
  bool has_fit_of(const Profile& other) const {
    return other.whitens() ? whitening.has_axes_of(other.whitening)
                           : coding && coding->columns == other.coding->columns;
  }

  bool whitens() const { return whitening.matrix.cols() > 0; }
};

}  // namespace helmholtz
