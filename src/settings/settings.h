// Everything that a user can set about a run.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "data/data_settings.h"
#include "models/model_settings.h"

namespace helmholtz {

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

// Every option that has an effect. Resolving the result gives the same settings.
Assignments describe(const Settings& settings);

// Each option that defines the result and is not the same in both, as "--name was A and is now B".
// Where files lie and how long the run is are left to the caller.
std::vector<std::string> differences(const Settings& before, const Settings& after);

// Whether a run of more steps would begin with exactly this one.
bool can_be_extended(const ModelSettings& settings);

}  // namespace helmholtz
