// Sharing out a list of runs among ranks, an array's tasks or local processes.
#pragma once

#include "drivers/command.h"
#include "run/work_list.h"

namespace helmholtz {

Flag jobs_flag();

// How many processes --jobs asks for. By default they are the cores that this one may use, or as
// many as the models that it has checked leave memory for.
size_t jobs_in(const Arguments& arguments, const Team& world);

// Whether this is a task of an array, and others are at work on all the `files` that are left.
// Only the leader's list counts.
bool may_give_way(const std::vector<fs::path>& files, const Team& world, const Host& host);

// Has the ranks of `world` work through the list or, if there is only one, copies of this process
// on so many `cores`. The copies share what it has loaded, and end with it.
Outcome share_out(const WorkList& list, const Team& world, size_t cores, const Host& host);

// The same for work that each team finds for itself. A team has up to so many `members`.
using TeamWork = std::function<Outcome(const Team&, const Host&)>;
Outcome on_every_team(size_t members, size_t most_teams, const Team& world, size_t cores,
                      const Host& host, const TeamWork& work);

int exit_status_of(Outcome outcome);

int report_stop(const Team& world);  // returns the exit status

}  // namespace helmholtz
