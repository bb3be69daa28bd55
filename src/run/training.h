// From a run's settings to its training loop: its data, its folder and its lease.
#pragma once

#include <optional>

#include "data/data_loader.h"
#include "run/pacer.h"
#include "store/run_file.h"

namespace helmholtz {

ShardRange shards_of(const Team& team, size_t shards);

// The identity of a new run of these settings. It refuses a model that cannot be trained.
RunIdentity identify(const Settings& settings, const Dataset& data);

// With the profile of the run's parent, if it has one. Otherwise with the whitening of the run in
// `folder`, which may be empty, or else one that is already `fitted`, or else a new one.
const Dataset& dataset_for(const Settings& settings, DataLoader& loader, const fs::path& folder,
                           ShardRange range, const Profile& fitted = {});

// Starts or continues the run in `folder`, and returns how it stands afterwards. It returns
// nothing, at once, if a live process holds the folder. Errors are thrown on all ranks of the team.
std::optional<Status> train(const Settings& settings, DataLoader& loader, const fs::path& folder,
                            const Team& team, const Host& host, const Profile& fitted = {});

}  // namespace helmholtz
