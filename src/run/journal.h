// Keeps a run's logbook from one start to its end.
#pragma once

#include <optional>

#include "cluster/team.h"
#include "core/clock.h"
#include "store/lease.h"
#include "store/run_file.h"

namespace helmholtz {

class Journal {
 public:
  // The run is charged with the time since `began`.
  Journal(const Team& team, Stopwatch began) : team_(team), began_(began) {}

  // Before the run's lease is claimed, which clears away that of a process that died.
  void look_for_dead_holder(const fs::path& run_file);
  void start(Logbook earlier, uint64_t step);

  // What a file that is saved now should hold. All ranks must call it.
  Logbook logbook_at(Status status, uint64_t step, const std::string& reason) const;

 private:
  const Team& team_;
  Stopwatch began_;
  std::optional<Holder> dead_;
  Logbook logbook_;
};

// The first array with a value that is not finite, or the optimiser's moments of one. Empty if
// none.
std::string first_non_finite(const State& state);

}  // namespace helmholtz
