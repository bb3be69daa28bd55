// What study.h5 remembers of the runs that have ended, so that no job has to read them again.
#pragma once

#include <unordered_map>

#include "formats/hdf5.h"
#include "store/study_file.h"

namespace helmholtz {

// All that a variant asks of its runs. A run that met one plan need not meet another.
std::string plan_of(const StudyVariant& variant);

// Changes with the plan, the run's file or any of its evaluations, and reads none of them. It is 0
// if there is no file.
uint64_t stamp_of(const fs::path& run_file, const std::string& plan);

// By their stamps. They have no history, and do not say which run they are of.
using KnownRuns = std::unordered_map<uint64_t, RunRecord>;

// Those of the `runs` that have a stamp.
void write_records(const hdf5::Node& root, const std::vector<RunRecord>& runs);
KnownRuns read_records(const fs::path& study_folder);  // none if they are missing or damaged

}  // namespace helmholtz
