// From an experiment and a command line to the variants of a study. This is pure: no file is read.
#pragma once

#include <string>
#include <vector>

#include "experiment/experiment.h"

namespace helmholtz {

struct Variant {
  Assignments swept;
  Settings settings;
};

std::vector<Assignments> combinations(const std::vector<SweepAxis>& sweeps);

// The command line's values and sweeps replace the file's. An option that can have no effect is
// refused, unless it is the file's and the command line took its effect away. What is `inherited`
// fills in what both leave open, and may be without effect.
Experiment combine(const Experiment& file, const Experiment& command_line,
                   Experiment inherited = {});

// Refuses a variant that has the same effect as one added before.
class DistinctVariants {
 public:
  void add(const Assignments& swept, Assignments effect);

 private:
  std::map<Assignments, std::string> labels_;
};

// Every combination of the swept values.
std::vector<Variant> expand(const Experiment& experiment);

Settings settings_with(const Experiment& experiment, const Assignments& swept);

// The same experiment with every default that all its variants share written out.
Experiment freeze(const Experiment& experiment);

// Whether each option applies, and has this value however that is spelled.
bool has_values(const Settings& settings, const Assignments& values);

// "batch=5 rate=0.01", or "default" if nothing is swept.
std::string label_of(const Assignments& swept);

}  // namespace helmholtz
