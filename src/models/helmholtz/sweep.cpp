#include "models/helmholtz/sweep.h"

#include "models/helmholtz/laterals.h"

namespace helmholtz {

void Sweep::predict_downward(const Machine& machine, size_t layer, size_t group) {
  const bool top = layer == machine.depth();
  const ConstBits above = top ? ConstBits{.rows = 1} : layers_[layer + 1].states;
  layers_[layer].generative.condition_on(machine.generative[layer], above, scratch_,
                                         top ? 1 : group);
}

void Sweep::recognize(const Machine& machine, ConstBits data, size_t samples, Stream& stream) {
  passes_ = data.rows * samples;
  layers_.resize(machine.depth() + 1);
  layers_[0].states.reshape(data.rows, data.cols);
  for (size_t r = 0; r < data.rows; ++r) std::ranges::copy(data.row(r), layers_[0].states[r]);
  for (size_t l = 0; l < machine.depth(); ++l) {
    Layer& above = layers_[l + 1];
    above.recognition.condition_on(machine.recognition[l], layers_[l].states, scratch_,
                                   l == 0 ? 1 : samples);
    above.recognition.draw(passes_, stream, scratch_, above.states);
  }
}

void Sweep::wake(const Machine& machine, ConstBits data, size_t samples, Stream& stream) {
  recognize(machine, data, samples, stream);
  for (size_t l = 0; l <= machine.depth(); ++l) {
    predict_downward(machine, l, samples);
    if (machine.has_laterals(l)) {
      lateral_sums(machine.lateral[l], layers_[l].states, scratch_.product,
                   layers_[l].lateral_sums);
      layers_[l].generative.score_with_laterals(layers_[l].lateral_sums, layers_[l].states);
    } else {
      layers_[l].generative.score(passes_, layers_[l].states);
    }
  }
}

void Sweep::dream(const Machine& machine, size_t count, Stream& stream) {
  passes_ = count;
  layers_.resize(machine.depth() + 1);
  for (size_t l = layers_.size(); l-- > 0;) {
    predict_downward(machine, l, 1);
    if (machine.has_laterals(l)) {
      layers_[l].generative.draw_with_laterals(machine.lateral[l], stream, layers_[l].states);
    } else {
      layers_[l].generative.draw(passes_, stream, scratch_, layers_[l].states);
    }
  }
}

void Sweep::sleep(const Machine& machine, size_t count, Stream& stream) {
  dream(machine, count, stream);
  for (size_t l = 1; l < layers_.size(); ++l) {
    layers_[l].recognition.condition_on(machine.recognition[l - 1], layers_[l - 1].states,
                                        scratch_);
    layers_[l].recognition.score(passes_, layers_[l].states);
  }
}

const std::vector<double>& Sweep::log_weights() {
  log_weights_ = layers_[0].generative.log_probs;
  for (size_t l = 1; l < layers_.size(); ++l) {
    for (size_t r = 0; r < passes_; ++r) {
      log_weights_[r] += layers_[l].generative.log_probs[r] - layers_[l].recognition.log_probs[r];
    }
  }
  return log_weights_;
}

}  // namespace helmholtz
