// The energy model's own settings. Their meanings stand with their options, in energy_family.cpp.
#pragma once

#include "math/energy_units.h"
#include "settings/settings.h"

namespace helmholtz {

enum class Training { joint, frozen, greedy };

// On each unit's incoming weights.
struct Constraint {
  enum class Kind { none, norm, sum, orthogonal };
  Kind kind = Kind::none;
  double bound = 0;
};

enum class Objective { score_matching, likelihood };

struct EnergySettings {
  Objective objective = Objective::score_matching;
  Training training = Training::joint;
  PerLayer<Nonlinearity> nonlinearity;
  PerLayer<Constraint> constraint;
  double epsilon = 0;
  bool learn_epsilon = false;
  size_t probes = 0;  // 0 trains on the exact loss
};

inline const EnergySettings& energy_of(const Settings& settings) {
  return settings.own<EnergySettings>();
}

inline bool fits_likelihood(const Settings& settings) {
  return energy_of(settings).objective == Objective::likelihood;
}

}  // namespace helmholtz
