#pragma once

#include <cstdint>
#include <vector>

#include "core/matrix.h"

namespace helmholtz {

// For each point, the number of the centre that is nearest to it. Both are rows.
std::vector<uint32_t> nearest_centres(ConstView points, ConstView centres);

}  // namespace helmholtz
