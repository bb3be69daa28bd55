// The Helmholtz machine's own settings. Their meanings stand with their options, in
// machine_family.cpp.
#pragma once

#include "settings/settings.h"

namespace helmholtz {

enum class Algorithm { wake_sleep, rws, vimco };
enum class RecognitionPhase { wake, sleep, both };
enum class DataBias { zero, mean };
enum class Laterals { none, data, all };
enum class LateralOrder { forward, backward, alternate };

struct MachineSettings {
  Algorithm algorithm = Algorithm::wake_sleep;
  Auto<size_t> samples = 1;
  RecognitionPhase recognition_phase = RecognitionPhase::wake;
  bool thinning = true;
  Laterals laterals = Laterals::none;
  LateralOrder lateral_order = LateralOrder::forward;
  Auto<double> lateral_lasso = 0.0;
  double lateral_rate = 1;
  uint64_t lateral_start = 0;
  Schedule recognition_rate;  // without phases, the same as the generative rate
  double initial_weights = 0;
  PerLayer<double> hidden_bias;
  PerLayer<double> recognition_bias;
  DataBias data_bias = DataBias::zero;
  Auto<double> smoothing = 0.0;
  Auto<double> prior_rows = 0.0;
  uint64_t nonnegative_every = 0;
  size_t eval_samples = 1;
};

}  // namespace helmholtz
