#pragma once

#include <cstdint>
#include <vector>

#include "math/energy_units.h"
#include "math/updates.h"
#include "models/schedule.h"

namespace helmholtz {

// Defaults change from version to version, and a run keeps those that it began with.
enum class Edition { v0_2, v0_3 };

enum class Family { helmholtz, energy };

struct OptimizerSettings {
  Optimizer kind = Optimizer::sgd;
  Schedule rate;
  Decay decay = Decay::none;
  double momentum = 0;
  double weight_decay = 0;
  double lasso = 0;  // negative while it is still to be chosen from the data
};

enum class Algorithm { wake_sleep, rws, vimco };
enum class RecognitionPhase { wake, sleep, both };
enum class DataBias { zero, mean };

struct HelmholtzSettings {
  Algorithm algorithm = Algorithm::wake_sleep;
  size_t samples = 1;
  RecognitionPhase recognition_phase = RecognitionPhase::wake;
  Schedule recognition_rate;  // without phases, the same as the generative rate
  double initial_weights = 0;
  PerLayer<double> hidden_bias;
  PerLayer<double> recognition_bias;
  DataBias data_bias = DataBias::zero;
  double prior_rows = 0;  // negative while it is still to be chosen from the data
  uint64_t nonnegative_every = 0;
  size_t eval_samples = 1;
};

enum class Training { joint, frozen, greedy };

// On each unit's incoming weights.
struct Constraint {
  enum class Kind { none, norm, sum, orthogonal };
  Kind kind = Kind::none;
  double bound = 0;
};

struct EnergySettings {
  Training training = Training::joint;
  PerLayer<Nonlinearity> nonlinearity;
  PerLayer<Constraint> constraint;
  double epsilon = 0;
  bool learn_epsilon = false;
  size_t probes = 0;  // 0 trains on the exact loss
};

// Zeros in `hidden` and `steps` stand for values that are still to be chosen from the data.
struct ModelSettings {
  Family family = Family::helmholtz;
  std::vector<size_t> hidden;
  uint64_t seed = 0;
  uint64_t steps = 0;
  size_t batch = 1;
  OptimizerSettings optimizer;
  HelmholtzSettings helmholtz;
  EnergySettings energy;
};

}  // namespace helmholtz
