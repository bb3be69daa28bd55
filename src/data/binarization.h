// The Helmholtz machine's view of grey data: how values become bits.
#pragma once

#include <vector>

#include "data/examples.h"
#include "data/schema.h"
#include "math/random.h"

namespace helmholtz {

// What the training rows' values were like. A column's value is the probability 0 at its `black`
// and 1 at its `white`; under a threshold, both are that threshold.
struct GreyScale {
  std::vector<float> black;
  std::vector<float> white;
  float least = 0;
  float most = 0;
  float typical_peak = 0;  // the median over the rows of their largest value
};

// Settles --white and --threshold. Images share one scale, and so does a table unless that would
// erase one of its columns: then each gets its own or, if the user chose the scale, it is refused.
GreyScale fit_grey_scale(const Examples& train, const Schema& schema, DataSettings& settings);

// The scale that settled `settings` give all columns alike, for a run that has stored none.
GreyScale shared_grey_scale(const DataSettings& settings, size_t width);

// Refuses a later file that is on another scale. False if it holds only 0 and 1 though the training
// data did not, and so is binarized already.
bool is_on_scale(const Examples& later, const GreyScale& scale, Binarize how);

// Bits, or for `afresh` probabilities, to be drawn from at each visit. `split` keeps the draws for
// different files apart.
Examples binarize(const Examples& grey, const GreyScale& scale, Binarize how, uint64_t seed,
                  uint32_t split);

// One row of bits, each on with its probability. `uniforms` is scratch space of the padded width.
void draw_bits(std::span<const float> probabilities, Stream& stream, std::span<float> uniforms,
               Word* bits);

}  // namespace helmholtz
