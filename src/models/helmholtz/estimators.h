// The algorithms differ only in how they weight the K samples h_k of an example x. With
// w_k = p(x, h_k) / q(h_k | x) and v_k = w_k / sum(w), the generative weights follow
// sum_k v_k grad log p(x, h_k) in all three. Recognition follows sum_k a_k grad log q(h_k | x),
// where
//
//     rws     a_k = v_k
//     vimco   a_k = log sum(w) - log(sum(w) with w_k replaced by the others' geometric mean) - v_k
//
// Wake-sleep has K = 1 and a_k = 0, and recognition learns from fantasies alone.
#pragma once

#include <span>
#include <vector>

#include "models/helmholtz/machine_settings.h"

namespace helmholtz {

// The factor on each sample's gradient of log p, and on its gradient of log q.
struct SampleWeights {
  std::vector<double> generative;
  std::vector<double> recognition;
};

// The shares of recognition's learning that come from the data and from fantasies.
double wake_share(const MachineSettings& settings);
inline double sleep_share(const MachineSettings& settings) { return 1 - wake_share(settings); }

void weigh_samples(const MachineSettings& settings, std::span<const double> log_weights,
                   SampleWeights& weights);

}  // namespace helmholtz
