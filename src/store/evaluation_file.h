// What `evaluate` keeps in a run's folder: a result, or the progress towards one.
#pragma once

#include <optional>

#include "store/basis.h"

namespace helmholtz {

struct StoredEvaluation {
  std::string subject;  // see subject_of
  uint64_t step = 0;    // of the run when it was evaluated
  Basis basis;
  PartialTally progress;
  Figures figures;  // empty until it is complete
};

// The checksum of the parameters, and the fingerprint of the examples as the model took them.
std::string subject_of(uint32_t parameters, const std::string& examples);

inline fs::path evaluation_file_in(const fs::path& run_folder, const std::string& name) {
  return run_folder / "evaluations" / (name + ".h5");
}
std::vector<fs::path> evaluations_in(const fs::path& run_folder);

void write_evaluation(const fs::path& path, const StoredEvaluation& evaluation);

// Nothing if it is missing or damaged: it can always be measured again.
// One of format 1 has an empty basis.
std::optional<StoredEvaluation> read_evaluation(const fs::path& path);

// The complete evaluations in the folder that are of this run's parameters and data as they are
// now, by name.
std::map<std::string, StoredEvaluation> current_evaluations(
    const fs::path& run_folder, const std::function<uint32_t(Parameters)>& checksum_for,
    const RunIdentity& run);

}  // namespace helmholtz
