// study.h5: which runs a study has, and their results as arrays over variant and seed.
#pragma once

#include <vector>

#include "experiment/variants.h"
#include "formats/files.h"

namespace helmholtz {

struct RunRecord;

inline fs::path study_file_in(const fs::path& folder) { return folder / "study.h5"; }

struct StudyVariant : Variant {
  std::string fingerprint;  // of its data
  Settings resolved;        // with what its settings leave to the data filled in
  std::string folder;

  uint64_t steps() const { return resolved.model.steps; }
};

struct Study {
  std::vector<StudyVariant> variants;
  std::vector<uint64_t> seeds;
};

fs::path run_folder(const fs::path& study_folder, const StudyVariant& variant, uint64_t seed);

Study read_study(const fs::path& folder);

// `runs` go through the seeds of one variant after another.
void write_study(const fs::path& folder, const Study& study, const std::vector<RunRecord>& runs);

}  // namespace helmholtz
