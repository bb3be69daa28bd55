// Which values a trial gets. They depend only on the search, the trial's number, and results that
// this number fixes, and so not on the workers or on how many trials there will be.
#pragma once

#include "search/tournament.h"

namespace helmholtz {

// Every distinct trial of a small space of lists and whole numbers, in the order in which they are
// tried. Empty for any other space.
std::vector<Assignments> whole_grid(const Search& search);

// Whether the trials and results that this one goes by are there.
bool can_propose(Tournament& tournament, size_t trial);
Assignments propose(Tournament& tournament, size_t trial);

}  // namespace helmholtz
