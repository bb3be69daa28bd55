#pragma once

#include <vector>

#include "data/data_settings.h"
#include "models/helmholtz/machine.h"

namespace helmholtz {

struct HintonDiagram {
  Matrix picture;
  Matrix numbers;  // for each unit: its incoming weights, its bias, its outgoing weights
  float largest = 0;
};

// The generative weights into and out of some first-layer units, as in the paper's figure 8.
HintonDiagram draw_hinton(const Machine& machine, const std::vector<size_t>& units,
                          ImageShape image);

}  // namespace helmholtz
