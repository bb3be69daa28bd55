// A search as `status` and `report` see it.
#pragma once

#include "search/tournament.h"

namespace helmholtz {

// Each heat in order, as a variant of one run, and then the winner's replicates as the last
// variant. Runs that are `known` by their stamps are not read again.
Survey survey_search(Tournament& tournament, Detail detail, const KnownRuns& known = {});

}  // namespace helmholtz
