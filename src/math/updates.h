// Element-wise changes to parameters. Spans are whole, aligned lines.
#pragma once

#include <span>

#include "core/matrix.h"

namespace helmholtz {

enum class Optimizer { sgd, momentum, adam, natural };

// One step of an optimiser, with everything that is the same for all parameters worked out.
struct Update {
  Optimizer optimizer = Optimizer::sgd;
  float rate = 0;
  float first_decay = 0;   // of the running mean of the gradient
  float second_decay = 0;  // of the running mean of its square, or of the Fisher diagonal
  float damping = 0;       // added to that second mean before dividing by it or its root
  float shrink = 1;        // weight decay: parameters are multiplied by it
  float lasso = 0;         // parameters move this far towards zero, and stop there
};

// Moves `parameters` along `gradient`. Their moments lie `moment_distance` and twice as far after
// them. The natural gradient only reads its second moment, which `blend` keeps.
void apply_update(const Update& update, View parameters, ConstView gradient,
                  size_t moment_distance);

// mean = decay * mean + (1 - decay) * values. Returns the new mean's sum.
float blend(std::span<float> mean, const float* values, float decay);

// sums += row, for padded rows.
void add_row(std::span<const float> row, float* sums);

void zero_negatives(std::span<float> values);

// The mean of the `parts`, summed in their order in double precision: equal parts give themselves.
void mean_of(std::span<const float* const> parts, std::span<float> out);

}  // namespace helmholtz
