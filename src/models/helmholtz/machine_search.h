// How to search the Helmholtz machine's settings.
#pragma once

#include "models/search_advice.h"

namespace helmholtz {

SearchAdvice advise_machine_search(const SearchQuestion& question);

}  // namespace helmholtz
