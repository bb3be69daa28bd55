// What a family tells a search about itself.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "data/dataset.h"
#include "settings/settings.h"

namespace helmholtz {

struct SearchQuestion {
  const std::map<std::string, std::string>& given;  // the options that the user has set
  const Settings& settings;                         // as `train` would resolve them
  const Dataset& data;
  bool wants_space;  // else the user has one, and trials should train as `train` would
};

// Options and their values are text, as a user would give them. What the user did give prevails.
struct SearchAdvice {
  std::vector<std::string> space;               // as --search takes each
  std::map<std::string, std::string> start;     // the first trial's, where not the defaults
  std::map<std::string, std::string> settings;  // of all trials

  // A short run does best at a higher rate than a long one. So that a short round judges a trial by
  // what it would do in the last, its rate is multiplied by this for each round that is still to
  // come.
  double rate_boost = 1;

  // Rough costs on one core, from the sizes alone. They set the number of trials, which the clock
  // must not.
  double step_seconds = 1e-3;
  double run_seconds = 0;  // beside its steps
};

// "NAME=log:LOW:HIGH", with the ends rounded.
std::string logarithmic_axis(const std::string& name, double low, double high);
std::string in_two_digits(double value);

// A search over the rate alone, which every family has.
SearchAdvice advise_on_rate(const SearchQuestion& question);

}  // namespace helmholtz
