// What `evaluate` keeps in a run's folder: a result, or the progress towards one.
#pragma once

#include <optional>

#include "store/run_file.h"

namespace helmholtz {

struct StoredEvaluation {
  std::string subject;  // fingerprints of the parameters and the data
  uint64_t step = 0;    // of the run when it was evaluated
  PartialTally progress;
  Figures figures;  // empty until it is complete
};

inline fs::path evaluation_file_in(const fs::path& run_folder, const std::string& name) {
  return run_folder / "evaluations" / (name + ".h5");
}
std::vector<fs::path> evaluations_in(const fs::path& run_folder);

void write_evaluation(const fs::path& path, const StoredEvaluation& evaluation);

// Nothing if it is missing or damaged: it can always be measured again.
std::optional<StoredEvaluation> read_evaluation(const fs::path& path);

}  // namespace helmholtz
