// Studies: every variant of an experiment, for every seed.
#pragma once

#include "data/data_loader.h"
#include "run/work_list.h"
#include "store/survey.h"
#include "study/study_growth.h"

namespace helmholtz {

// The data of a run of these settings, as this rank of the `world` might carry it, and its
// identity.
const Dataset& planned_dataset(const Settings& settings, DataLoader& loader, const Team& world);
RunIdentity plan_run(const Settings& settings, DataLoader& loader, const Team& world);

std::vector<uint64_t> seeds_in(const std::string& text);  // as --seeds takes them

// Loads every variant's data and checks its model, so that no run starts unless all can. It writes
// nothing.
Study plan_study(const Experiment& experiment, DataLoader& loader, const Team& world);

// Records what `merge_study` gives in study.h5.
void register_study(const fs::path& folder, const Experiment& experiment, Study& wanted,
                    const StopRequest& stop);

// Brings study.h5 up to date with the runs, and returns what it found.
Survey collect_study(const fs::path& folder, const StopRequest& stop);

// Sets aside the variants that have these values, or takes them back, and returns their labels.
std::vector<std::string> retire_variants(const fs::path& folder, const Assignments& values,
                                         bool retired);

struct PlannedRun {
  size_t variant;
  uint64_t seed;
};

// Of the variants that are not retired, those with the most shards first.
std::vector<PlannedRun> runs_of(const Study& study);

// The same, less those that study.h5 records as ended and that have not changed since.
std::vector<PlannedRun> runs_to_look_at(const fs::path& folder, const Study& study);

// It refers to all its arguments.
WorkList study_work(const fs::path& folder, const Study& study, const std::vector<PlannedRun>& runs,
                    DataLoader& loader);

}  // namespace helmholtz
