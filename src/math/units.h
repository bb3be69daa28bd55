// Layers of stochastic binary units, each on with probability sigmoid(logit).
//
// Where two arguments differ in their number of rows, each row of the shorter serves that many
// consecutive rows of the longer. Log-probabilities are in nats. `uniforms` hold a number in (0, 1]
// for each unit.
#pragma once

#include <cstdint>
#include <span>

#include "core/bits.h"
#include "core/matrix.h"

namespace helmholtz {

// Draws `states`, and gives each row's log-probability.
void draw_states(ConstView logits, ConstView uniforms, Bits states, std::span<double> log_probs);

void log_probabilities(ConstView logits, ConstBits states, std::span<double> log_probs);

// shifted = logits + sign * shift, for one row. Returns the log-probability of its `states` under
// those, over the units that are `counted`, or all if that is null.
double shifted_log_probability(std::span<const float> logits, const float* shift, float sign,
                               const Word* states, const Word* counted, float* shifted);

// Gives each unit that is not `counted` a logit under which being off is certain. It then adds
// nothing to a log-probability or a gradient.
void silence_units(View logits, ConstBits counted);

// For each of these `rows` of the logits, the sum over its passes of weight * (states -
// probabilities), which is the gradient of their weighted log-probabilities. Each pass has a
// weight, and logits or states of its own. The states' spare bits must be zero.
void find_deltas(ConstView logits, ConstBits states, std::span<const float> weights,
                 std::span<const uint32_t> rows, View deltas);

void logits_to_probabilities(View values);

}  // namespace helmholtz
