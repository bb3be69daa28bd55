// Runs that start from another's parameters. --from names a run, a variant's folder or a study. Of
// the last two, a run's parent is the one of the same seed and the same swept values.
#pragma once

#include "store/study_file.h"
#include "store/trained_model.h"

namespace helmholtz {

// What `from` gives to an experiment as its defaults: the settings that its runs share, and the
// sweeps and seeds in which they differ. With other `data` it passes on no other files.
Experiment inheritance_from(const fs::path& from, const std::string& data);

// Those of the `seeds` for which runs of these settings have a parent that did not diverge. It
// refuses a study's parent that has not ended.
std::vector<uint64_t> seeds_with_parents(const Settings& settings,
                                         const std::vector<uint64_t>& seeds);

// The same settings, with --from naming the parent itself, and with that one's widths and
// preparation. It refuses settings that ask for others.
Settings adopt_parent(Settings settings);

// Refuses a run of this identity whose arrays do not fit its parent's, or that would hold out rows
// which its parent was trained on.
void check_fits_parent(const RunIdentity& run);

Parent record_of_parent(const Settings& settings);
void check_same_parent(const Parent& before, const Parent& now, const fs::path& folder);

// Arrays that the parent lacks keep their first values.
void take_parents_parameters(const RunIdentity& run, State& state);

}  // namespace helmholtz
