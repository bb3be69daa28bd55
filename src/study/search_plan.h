// From what `tune` is asked for to a search, and adding to the one that a folder holds.
#pragma once

#include "cluster/team.h"
#include "data/data_loader.h"
#include "search/tournament.h"

namespace helmholtz {

struct SearchRequest {
  Experiment experiment;         // without sweeps, and perhaps without seeds
  std::vector<SearchAxis> axes;  // none for the family's
  size_t trials = 0;             // 0 for as many as the folder has, or as suit the data
};

// The search in `folder` with the trials and seeds that are asked for, or else a new one. It loads
// the data, checks the ends of each axis, refuses any other change, and writes nothing.
Search plan_search(const fs::path& folder, SearchRequest request, DataLoader& loader,
                   const Team& world);

// Records it, and returns it with any trials and seeds that another job has added meanwhile.
Search register_search(const fs::path& folder, Search search, const StopRequest& stop);

// So many ranks can share any of its trials.
size_t fewest_shards_of(const Search& search);

}  // namespace helmholtz
