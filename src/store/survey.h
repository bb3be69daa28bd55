// How the runs of a study, or one run, stand on disk. Safe to call while they are running.
#pragma once

#include "store/lease.h"
#include "store/run_file.h"
#include "store/study_file.h"

namespace helmholtz {

enum class RunState { waiting, running, stopped, killed, finished, diverged, damaged };
std::string_view name_of(RunState state);
inline bool has_ended(RunState state) {
  return state == RunState::finished || state == RunState::diverged;
}

struct RunRecord {
  size_t variant = 0;
  uint64_t seed = 0;
  fs::path file;
  RunState state = RunState::waiting;
  Progress progress;
  std::string remark;
  Results results;  // of a finished run, with its stored evaluations
  History history;
};

// Each includes those before it.
enum class Detail { state, results, history };

// A single run appears as a study of one variant and one seed.
struct Survey {
  fs::path folder;
  bool is_study = false;
  Study study;
  std::vector<RunRecord> runs;  // the seeds of one variant after another

  std::span<const RunRecord> runs_of(size_t variant) const {
    return std::span(runs).subspan(variant * study.seeds.size(), study.seeds.size());
  }
};

bool is_study(const fs::path& path);

// `run` is a run's folder, its run.h5 or a snapshot.
fs::path find_run_file(const fs::path& run);
fs::path folder_of_run(const fs::path& run_file);

RunRecord survey_planned_run(const fs::path& folder, const StudyVariant& variant, uint64_t seed,
                             Detail detail);
Survey survey_study(const fs::path& folder, Study study, Detail detail);
Survey survey(const fs::path& path, Detail detail);

// "3 finished, 1 diverged"
std::string count_states(std::span<const RunRecord> runs);

}  // namespace helmholtz
