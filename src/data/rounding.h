// Columns that were rounded, to whole numbers or to a few digits. A density could grow without
// bound on their values, so each value is spread evenly over the step that it stands for.
#pragma once

#include <vector>

#include "data/whitening.h"
#include "math/random.h"

namespace helmholtz {

// Both are empty if no column was rounded.
struct Rounding {
  std::vector<float> steps;    // between a column's possible values; 0 if it has none that matter
  std::vector<float> anchors;  // one of those values
};

Rounding find_rounding(const ChosenRows& rows);

void add_rounding_noise(const Rounding& rounding, View rows, const Stream& source);
void round_to_steps(const Rounding& rounding, View rows);

}  // namespace helmholtz
