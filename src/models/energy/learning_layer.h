#pragma once

#include "math/random.h"
#include "models/energy/score_matching.h"

namespace helmholtz {

// One optimiser's step on one array. `fisher` is needed only by the natural gradient.
struct Stepper {
  const OptimizerSettings& settings;
  double rate;
  uint64_t earlier;  // steps in this stage
  size_t moment_distance;

  void step(View values, ConstView gradient, ConstView fisher, bool penalised = false) const;

  // For values that must stay above `floor`, with a gradient with respect to their logarithm.
  void step_positive(View values, View gradient, ConstView fisher, float floor) const;
};

// Starts and changes one layer's parameters in a State.
//
// An asinh layer's output is far from zero and of any scale, so the layer above it learns as if its
// inputs were standardised. The State always holds the parameters for the raw inputs.
class LearningLayer {
 public:
  LearningLayer(const Settings& settings, size_t index, State& state);

  // `inputs` are what it receives for a sample of the training data.
  void start(ConstView inputs);

  void learn(ScoreMatching::Gradients& gradients, const ScoreMatching::Gradients& fisher,
             const Stepper& stepper);
  Matrix standardised(ConstView inputs) const;

 private:
  bool standardises() const;
  void measure(ConstView inputs);
  void to_raw();
  void to_standard();
  void shift_beta(float sign);
  void constrain();

  const EnergySettings& settings_;
  uint64_t seed_;
  size_t index_;
  Nonlinearity kind_;
  Constraint constraint_;
  View weights_;
  View alpha_;
  View beta_;
  View mean_;
  float* scale_;
  Matrix gram_;
  Matrix previous_;
};

}  // namespace helmholtz
