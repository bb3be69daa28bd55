#pragma once

#include <optional>
#include <vector>

#include "core/figures.h"
#include "data/bars.h"
#include "models/helmholtz/machine.h"

namespace helmholtz {

// For each bar, a first-layer unit whose weakest weight on the bar is above 2 and more than twice
// its strongest weight elsewhere.
std::vector<std::optional<size_t>> bar_units(const Machine& machine, ConstBits bars);

// bars_found, and structure_found, which is 1 when all bars and an orientation unit are there. An
// orientation unit is a second-layer unit that excites every bar unit of one orientation and
// inhibits every one of the other.
Figures bars_structure(const Machine& machine, ConstBits bars);

}  // namespace helmholtz
