// What a trained model makes of examples, and the examples that it makes up.
//
// A Helmholtz machine's examples may be probabilities. Its results for those are means over
// `samples` binarizations, or for `clean` the majority.
#pragma once

#include "store/trained_model.h"

namespace helmholtz {

// In the data's own space. Each `block` of a seed has its own random numbers.
Examples draw_fantasies(const TrainedModel& model, size_t count, uint64_t seed, uint64_t block);

// For a Helmholtz machine each unit's probability, which above layer 1 is a mean over `samples`
// passes. For the energy model each unit's output.
Matrix layer_activities(const TrainedModel& model, const Examples& examples, size_t layer,
                        size_t samples);

// Each example's free energy in bits, or its energy in nats, as one column.
Matrix costs_of(const TrainedModel& model, const Examples& examples, size_t samples);

// The likeliest data given the likeliest first layer.
BitMatrix clean(const TrainedModel& model, const Examples& examples, size_t samples);

}  // namespace helmholtz
