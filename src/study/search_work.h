// Working through a search's heats. There is no master: each team takes the first heat that is
// ready and that nobody holds.
#pragma once

#include "data/data_loader.h"
#include "run/work_list.h"
#include "search/tournament.h"

namespace helmholtz {

// Asked by a team that finds nothing to take. `held` are the files of the runs that are ready, and
// `left` counts all that have not ended. Only the leader's values count.
using MayLeave = std::function<bool(const std::vector<fs::path>& held, size_t left, const Team&)>;

// Until every heat has ended, or the team is stopped or may leave. Errors are thrown on all of it.
Outcome work_on_search(Tournament& tournament, DataLoader& loader, const Team& team,
                       const Host& host, const MayLeave& may_leave);

}  // namespace helmholtz
