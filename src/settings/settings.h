// Everything that a user can set about a run.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "data/data_settings.h"
#include "models/model_settings.h"

namespace helmholtz {

constexpr uint64_t kEvalEveryAuto = UINT64_MAX;

// For the periods, 0 means never.
struct LoopSettings {
  size_t shards = 1;
  uint64_t average_every = 1;
  uint64_t eval_every = 0;
  size_t eval_examples = 0;  // 0 takes the whole validation split
  uint64_t patience = 0;
  uint64_t snapshot_every = 0;
  double checkpoint_every = 0;  // seconds; negative leaves it to the loop
  double max_time = 0;          // seconds
};

struct Settings {
  Edition edition = Edition::v0_3;
  DataSettings data;
  ModelSettings model;
  LoopSettings loop;
};

inline bool is_energy(const Settings& settings) { return settings.model.family == Family::energy; }

// Option names with their values as text.
using Assignments = std::map<std::string, std::string>;

struct Resolution {
  Settings settings;
  Assignments idle;  // given options that can have no effect, each with the reason
};

// Options that are not given take their defaults.
Resolution resolve(const Assignments& given);

// The settings in a run's or a study's file. An option that the file does not name did not exist
// when it was written, and takes the value that stands for its absence, whatever today's default
// is.
Settings resolve_stored(Assignments stored);

// Every option that has an effect. Resolving the result gives the same settings.
Assignments describe(const Settings& settings);

// Each option that defines the result and is not the same in both, as "--name was A and is now B".
// Where files lie and how long the run is are left to the caller. Unless `auto_differs`, an option
// that `after` leaves to the data may have been anything.
std::vector<std::string> differences(const Settings& before, const Settings& after,
                                     bool auto_differs = true);

// Whether `after` waits for more evaluations without a gain than `before` does.
bool is_more_patient(const LoopSettings& before, const LoopSettings& after);

// Whether a run of more steps would begin with exactly this one.
bool can_be_extended(const ModelSettings& settings);

}  // namespace helmholtz
