// run.h5 and its snapshots. docs/files.md describes the layout.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/error.h"
#include "core/figures.h"
#include "core/state.h"
#include "data/profile.h"
#include "experiment/resolution.h"
#include "formats/hdf5.h"
#include "store/logbook.h"

namespace helmholtz {

constexpr int kFormatVersion = 2;

inline fs::path run_file_in(const fs::path& folder) { return folder / "run.h5"; }
inline fs::path previous_file_in(const fs::path& folder) { return folder / "run.previous.h5"; }
fs::path snapshot_file_in(const fs::path& folder, uint64_t step);
std::vector<fs::path> snapshots_in(const fs::path& folder);  // oldest first

enum class Status { running, stopped, finished, diverged };
std::string_view name_of(Status status);
inline bool has_ended(Status status) { return status >= Status::finished; }

// Of the run that --from names. All are empty or 0 for a run that has none.
struct Parent {
  std::string checksum;  // of the parameters that were taken
  uint64_t step = 0;
  std::vector<std::string> training_rows;  // of each earlier run of its line, from the first
};

// What never changes about a run, but for more --steps or --patience and a new platform.
struct RunIdentity {
  Settings settings;
  size_t width = 0;
  std::string fingerprint;
  std::vector<std::string> platforms;  // "from step N: ...", one for each change
  Parent parent = {};
};

// Figures by the data that they were measured on: "valid" and "test", or "train" in place of
// "valid" for a run that held nothing out.
using Results = std::map<std::string, Figures>;

// All that training needs to go on. An evaluation that falls on `step` may still be owed.
struct Checkpoint {
  uint64_t step = 0;
  State state;
  std::optional<State> best;  // on the validation split
  std::vector<float> per_shard =
      {};  // with several shards: the arrays that each keeps, one after another
  History history;
  std::map<std::string, PartialTally> evaluations;  // begun since `step`
  Logbook logbook;

  // Changes whenever there is new work, be it only part of an evaluation.
  uint64_t work_mark() const;
};

// What a file shows to its readers. For an ended run this is ahead of the checkpoint, which is
// where a longer run would branch off.
struct RunView {
  Status status;
  uint64_t step;
  const State& last;
  const std::optional<State>& best;
  const History& history;
  Results results = {};
};

// A snapshot has no checkpoint.
void write_run_file(const fs::path& path, const RunIdentity& identity, const Profile& profile,
                    const RunView& view, const Checkpoint* checkpoint);

// Cheap to read: what `status` needs.
struct RunHeader {
  Status status = Status::running;
  uint64_t step = 0;
  uint64_t steps = 0;
  std::optional<Figure> latest;
  std::vector<std::string> platforms;
  Logbook logbook;

  bool ran_out_of_patience() const { return status == Status::finished && step < steps; }
};

// A file that is whole, but that this version must neither read nor replace.
struct NewerFormat : InputError {
  using InputError::InputError;
};
void check_format(const hdf5::Node& root, const fs::path& path);

enum class Parameters { best, last };

// Every method refuses a damaged file, naming it.
class RunFile {
 public:
  explicit RunFile(const fs::path& path);
  RunFile(const fs::path& path, std::string_view bytes);

  RunHeader header() const;
  const RunIdentity& identity() const;  // valid as long as this object is
  Profile profile() const;
  History history() const;
  Results results() const;
  State parameters(Parameters which) const;
  uint32_t checksum(Parameters which) const;
  Checkpoint checkpoint() const;

  void verify() const;

 private:
  template <class Read>
  auto guarded(const Read& read) const;

  fs::path path_;
  mutable hdf5::Node root_;
  mutable std::optional<RunIdentity> identity_;  // once it has been read
};

// What identifies a set of parameters.
uint32_t checksum_of(const State& parameters);

// Attributes named by the figures' keys.
void write_figures(const hdf5::Node& node, const Figures& figures);
Figures read_figures(const hdf5::Node& node);

void write_tally(const hdf5::Node& group, const PartialTally& partial);
PartialTally read_tally(const hdf5::Node& group);

}  // namespace helmholtz
