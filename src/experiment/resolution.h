// Between options as text and Settings, in both directions.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "models/family.h"

namespace helmholtz {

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
bool can_be_extended(const Settings& settings);

}  // namespace helmholtz
