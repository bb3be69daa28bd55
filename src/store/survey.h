// How the runs of a study, or one run, stand on disk. Safe to call while they are running.
#pragma once

#include "store/basis.h"
#include "store/lease.h"
#include "store/run_records.h"
#include "store/study_file.h"

namespace helmholtz {

// A foreign run lies in a variant's folder, but has other settings or data.
enum class RunState { waiting, running, stopped, killed, finished, diverged, damaged, foreign };
std::string_view name_of(RunState state);
inline bool has_ended(RunState state) {
  return state == RunState::finished || state == RunState::diverged;
}

struct Measured {
  Figures figures;
  Basis basis;
};

struct RunRecord {
  size_t variant = 0;
  uint64_t seed = 0;
  fs::path file;
  RunState state = RunState::waiting;
  Progress progress;
  std::string remark;
  std::map<std::string, Measured> results;  // of a finished run, by split or stored evaluation
  History history;
  double cpu_seconds = 0;
  double wall_seconds = 0;
  uint64_t stamp = 0;  // of its files, if it has ended and may be remembered
};

// Each includes those before it. Only from `identity` on is a foreign run noticed.
enum class Detail { state, identity, results, history };

// A single run appears as a study of one variant and one seed.
struct Survey {
  fs::path folder;
  bool is_study = false;
  Study study;
  std::vector<RunRecord> runs;            // the seeds of one variant after another
  std::vector<std::string> retired = {};  // the labels of the variants that were left out

  std::span<const RunRecord> runs_of(size_t variant) const;
};

bool is_study(const fs::path& path);
std::vector<fs::path> folders_in(const fs::path& folder);  // by name, and none that is hidden

// `run` is a run's folder, its run.h5 or a snapshot.
fs::path find_run_file(const fs::path& run);
fs::path folder_of_run(const fs::path& run_file);

// How a run differs from the one that its variant plans for the seed. It may still be shorter.
std::vector<std::string> departures(const RunIdentity& run, const StudyVariant& variant,
                                    uint64_t seed);

// Fills in a record that has its file. `variant` is null for a run that need meet no plan.
RunRecord survey_run(RunRecord run, const StudyVariant* variant, Detail detail);
RunRecord survey_planned_run(const fs::path& folder, const StudyVariant& variant, uint64_t seed,
                             Detail detail);

// Runs that are `known` by their stamps are not read again.
Survey survey_study(const fs::path& folder, Study study, Detail detail, const KnownRuns& known);

// Without its retired variants, and with labels that tell of unequal lengths.
Survey for_readers(Survey found);

// For readers, of a study or a run. A search stands for its winner's replicates.
Survey survey(const fs::path& path, Detail detail);

// "3 finished, 1 diverged"
std::string count_states(std::span<const RunRecord> runs);

}  // namespace helmholtz
