// What a search leaves of its best trial.
#pragma once

#include "core/error.h"
#include "search/search_file.h"

namespace helmholtz {

// The trial of these `values` over the search's seeds, with every setting written out.
Experiment winning_experiment(const Search& search, const Assignments& values);

// Writes best.ini, and moves aside the replicates of an earlier winner. False if the folder has
// been given more trials meanwhile.
bool record_winner(const fs::path& folder, const Search& search, const Assignments& values,
                   const StopRequest& stop);

}  // namespace helmholtz
