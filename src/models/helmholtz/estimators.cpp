#include "models/helmholtz/estimators.h"

#include <cmath>
#include <numeric>

#include "math/log_sum.h"

namespace helmholtz {
namespace {

// Mnih and Rezende's learning signal: the bound, less what it would be with this sample replaced
// by the geometric mean of the others, less the sample's own weight.
void vimco_signals(std::span<const double> log_weights, double log_total, SampleWeights& weights) {
  const size_t count = log_weights.size();
  const double sum_of_logs = std::accumulate(log_weights.begin(), log_weights.end(), 0.0);
  for (size_t k = 0; k < count; ++k) {
    LogSum without;
    without.add((sum_of_logs - log_weights[k]) / double(count - 1));
    if (weights.generative[k] < 0.5) {
      without.add(log_total + std::log1p(-weights.generative[k]));
    } else {  // subtracting a dominant sample from the total would leave only rounding error
      for (size_t other = 0; other < count; ++other) {
        if (other != k) without.add(log_weights[other]);
      }
    }
    weights.recognition[k] = log_total - without.log() - weights.generative[k];
  }
}

}  // namespace

double wake_share(const MachineSettings& settings) {
  if (settings.algorithm == Algorithm::wake_sleep) return 0;
  if (settings.recognition_phase == RecognitionPhase::both) return 0.5;
  return settings.recognition_phase == RecognitionPhase::wake ? 1 : 0;
}

void weigh_samples(const MachineSettings& settings, std::span<const double> log_weights,
                   SampleWeights& weights) {
  const double largest = *std::ranges::max_element(log_weights);
  weights.generative.resize(log_weights.size());
  weights.recognition.resize(log_weights.size());
  double total = 0;
  for (size_t k = 0; k < log_weights.size(); ++k) {
    total += weights.generative[k] = std::exp(log_weights[k] - largest);
  }
  for (size_t k = 0; k < log_weights.size(); ++k) {
    weights.generative[k] /= total;
    weights.recognition[k] = wake_share(settings) * weights.generative[k];
  }
  if (settings.algorithm == Algorithm::vimco) {
    vimco_signals(log_weights, largest + std::log(total), weights);
  }
}

}  // namespace helmholtz
