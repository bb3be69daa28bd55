// How to search the energy model's settings.
#pragma once

#include "models/search_advice.h"

namespace helmholtz {

SearchAdvice advise_energy_search(const SearchQuestion& question);

}  // namespace helmholtz
