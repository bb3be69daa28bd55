// study.h5: which runs a study has, and their results as arrays over variant and seed.
#pragma once

#include <vector>

#include "experiment/variants.h"
#include "formats/files.h"

namespace helmholtz {

struct RunRecord;

inline fs::path study_file_in(const fs::path& folder) { return folder / "study.h5"; }

// The folder of a search has a plan of its own, and a study of its winner.
inline fs::path search_file_in(const fs::path& folder) { return folder / "search.h5"; }
inline fs::path winner_folder_in(const fs::path& folder) { return folder / "best"; }
inline bool is_search(const fs::path& folder) { return file_exists(search_file_in(folder)); }

struct StudyVariant : Variant {
  std::string fingerprint;  // of its data
  Settings resolved;        // with what its settings leave to the data filled in
  std::string folder;
  std::vector<uint64_t> seeds = {};  // in order
  bool retired = false;
  std::string name = {};  // where its swept values do not say enough

  uint64_t steps() const { return resolved.model.steps; }
  std::string label() const { return name.empty() ? label_of(swept) : name; }
};

struct Study {
  std::vector<StudyVariant> variants;
  std::vector<uint64_t> seeds;  // that any variant has
};

// Adds those that `seeds` lacks, and keeps them in order.
void add_seeds(std::vector<uint64_t>& seeds, const std::vector<uint64_t>& more);

fs::path run_folder(const fs::path& study_folder, const StudyVariant& variant, uint64_t seed);

Study read_study(const fs::path& folder);

// `runs` go through the seeds of one variant after another.
void write_study(const fs::path& folder, const Study& study, const std::vector<RunRecord>& runs);

}  // namespace helmholtz
