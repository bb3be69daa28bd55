// How to search the Helmholtz machine's settings.
#pragma once

#include "models/search_advice.h"

namespace helmholtz {

void shorten_machine_schedules(Settings& settings, uint64_t factor);
SearchAdvice advise_machine_search(const SearchQuestion& question);

}  // namespace helmholtz
