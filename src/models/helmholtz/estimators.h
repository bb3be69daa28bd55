// The algorithms differ only in how they weight the samples of an example.
#pragma once

#include <span>
#include <vector>

#include "models/model_settings.h"

namespace helmholtz {

// The factor on each sample's slope of log p, and on its slope of log q.
struct SampleWeights {
  std::vector<double> generative;
  std::vector<double> recognition;
};

// The shares of recognition's learning that come from the data and from fantasies.
double wake_share(const HelmholtzSettings& settings);
inline double sleep_share(const HelmholtzSettings& settings) { return 1 - wake_share(settings); }

void weigh_samples(const HelmholtzSettings& settings, std::span<const double> log_weights,
                   SampleWeights& weights);

}  // namespace helmholtz
