// search.h5, which says what a search is to do, and the other files in its folder.
#pragma once

#include "search/space.h"
#include "store/survey.h"

namespace helmholtz {

// All trials share it, so that their differences are those of their settings. No replicate may
// have it.
constexpr uint64_t kTrialSeed = 999'999'999;

struct Search {
  Assignments given;    // by the user
  Assignments advised;  // by the family, for what is neither given nor searched
  SearchSpace space;
  bool has_usual_space = false;  // the family's
  double rate_boost = 1;         // see SearchAdvice
  size_t trials = 0;
  std::vector<uint64_t> seeds;  // of the winner's replicates
  std::string fingerprint;
  std::string parent_checksum;  // with --from

  // All that is set for a trial with these `values`.
  Assignments with(Assignments values) const;

  Settings first_settings() const;  // of the first trial

  // The `values` less those that the others leave without effect. It refuses any that clash.
  Assignments effective(Assignments values) const;
};

Search read_search(const fs::path& folder);
void write_search(const fs::path& folder, const Search& search);

// Trials count from 0 here, and from 1 for users.
fs::path trial_folder(const fs::path& folder, size_t trial);
inline fs::path trial_file_in(const fs::path& folder, size_t trial) {
  return trial_folder(folder, trial) / "trial.ini";
}

}  // namespace helmholtz
