// A run's folder: what it holds, and whether these settings may continue it.
#pragma once

#include <optional>
#include <string>

#include "run/pacer.h"
#include "store/run_file.h"

namespace helmholtz {

// Refuses, naming each difference, unless `wanted` is `saved` or an extension of it.
void check_continuation(const Settings& saved, const std::string& saved_fingerprint,
                        const Settings& wanted, const std::string& wanted_fingerprint,
                        const fs::path& folder);

// The run's status if it has nothing left to do. It refuses a file that holds another run.
std::optional<Status> ending_of(const RunFile& file, const RunIdentity& wanted,
                                const fs::path& folder);

// The same for the folder's run.h5, if that is whole. It changes nothing.
std::optional<Status> already_ended(const fs::path& folder, const RunIdentity& wanted);

// Refuses a --snapshot-every that would give none.
void check_snapshots_can_come(const fs::path& folder, const RunIdentity& wanted);

// That of the folder's run.h5, or an empty one if that cannot be read.
Profile profile_in(const fs::path& folder);

// Whose defaults the run or the study in the folder began with, if it holds either.
std::optional<Edition> edition_in(const fs::path& folder);

// The bytes of the newest checkpoint that is whole, or none for a new run. It sets a damaged one
// aside, so the caller must hold the lease.
std::string recover_checkpoint(const fs::path& folder, const Host& host);

}  // namespace helmholtz
