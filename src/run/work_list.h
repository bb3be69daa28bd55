// Working through many runs with no master: each team takes the next one that nobody holds.
#pragma once

#include <functional>
#include <vector>

#include "run/pacer.h"

namespace helmholtz {

// From best to worst.
enum class Outcome { done, stopped, refused, failed };

Outcome outcome_of(const std::exception& error);

// It waits for all ranks.
Outcome worst_of_all(Outcome mine, const Team& world);

struct WorkList {
  // For each run, how many ranks it can use. Those that can use more must come first.
  std::vector<size_t> ranks;
  // A glance that spares most teams a closer look.
  std::function<bool(size_t run)> seems_done;
  // False if it was stopped. It passes over a run that is done or held by others, and throws its
  // errors on the whole team.
  std::function<bool(size_t run, const Team& team, const Host& host)> attempt;
  // The same for a run in every job, though their lists may have left out different ones.
  std::function<size_t(size_t run)> number_of = [](size_t run) { return run; };
};

// A process's place among all that share a list.
struct Worker {
  size_t index = 0;
  size_t count = 1;
  size_t in_job = 1;  // the others belong to other tasks of an array, which may never start
};

// Whether the team that this worker leads may take up a run that is not its own. If all could,
// thousands would look at every run.
bool is_offered(size_t run, Worker worker, size_t team_size);

// The ranks form teams, which divide further as they come to runs that need fewer. A run that is
// refused, or taken over by another job, is reported and passed over. Any other error ends the
// team's work, since the next run would meet it too. All ranks return the worst outcome.
Outcome work_through(const WorkList& list, const Team& world, Worker worker, const Host& host);

}  // namespace helmholtz
