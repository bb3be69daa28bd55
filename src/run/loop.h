// The one training loop, for every family and any number of shards and ranks.
#pragma once

#include "run/journal.h"
#include "run/pacer.h"
#include "store/run_file.h"

namespace helmholtz {

// A run that this team has the right to train.
struct OpenRun {
  const RunIdentity& identity;
  const Dataset& data;
  fs::path folder;
  Lease* lease;  // the leader's; null on the other ranks
  Journal& journal;
};

// Goes on from the `saved` file, which it then closes, or else from the start, until the run ends
// or is stopped. All ranks of the team call it, and it leaves the outcome in run.h5.
Status run_loop(const OpenRun& run, std::optional<RunFile>& saved, const Team& team,
                const Host& host);

}  // namespace helmholtz
