#include "models/helmholtz/sweep.h"

#include "math/units.h"

namespace helmholtz {

void Sweep::predict(ConstView connections, ConstBits from, size_t group, Opinion& opinion) {
  opinion.logits.reshape(from.rows, connections.cols);
  opinion.log_probs.resize(passes_);
  product_.multiply(from, weights_of(connections), bias_of(connections), opinion.logits, group);
}

void Sweep::predict_downward(const Machine& machine, size_t layer, size_t group) {
  const bool top = layer == machine.depth();
  const ConstBits above = top ? ConstBits{.rows = 1} : layers_[layer + 1].states;
  predict(machine.generative[layer], above, top ? 1 : group, layers_[layer].generative);
}

void Sweep::draw(Opinion& opinion, BitMatrix& states, Stream& stream) {
  const size_t width = opinion.logits.cols();
  const size_t count = passes_ * padded(width);
  states.reshape(passes_, width);
  if (uniforms_.size() < count) uniforms_.resize(count);
  stream.fill_uniform({uniforms_.data(), count});
  draw_states(opinion.logits, {uniforms_.data(), passes_, width, padded(width)}, states,
              opinion.log_probs);
}

void Sweep::recognise(const Machine& machine, ConstBits data, size_t samples, Stream& stream) {
  passes_ = data.rows * samples;
  layers_.resize(machine.depth() + 1);
  layers_[0].states.reshape(data.rows, data.cols);
  for (size_t r = 0; r < data.rows; ++r) std::ranges::copy(data.row(r), layers_[0].states[r]);
  for (size_t l = 0; l < machine.depth(); ++l) {
    Layer& above = layers_[l + 1];
    predict(machine.recognition[l], layers_[l].states, l == 0 ? 1 : samples, above.recognition);
    draw(above.recognition, above.states, stream);
  }
}

void Sweep::wake(const Machine& machine, ConstBits data, size_t samples, Stream& stream) {
  recognise(machine, data, samples, stream);
  for (size_t l = 0; l <= machine.depth(); ++l) {
    predict_downward(machine, l, samples);
    Opinion& opinion = layers_[l].generative;
    log_probabilities(opinion.logits, layers_[l].states, opinion.log_probs);
  }
}

void Sweep::dream(const Machine& machine, size_t count, Stream& stream) {
  passes_ = count;
  layers_.resize(machine.depth() + 1);
  for (size_t l = layers_.size(); l-- > 0;) {
    predict_downward(machine, l, 1);
    draw(layers_[l].generative, layers_[l].states, stream);
  }
}

void Sweep::sleep(const Machine& machine, size_t count, Stream& stream) {
  dream(machine, count, stream);
  for (size_t l = 1; l < layers_.size(); ++l) {
    Opinion& opinion = layers_[l].recognition;
    predict(machine.recognition[l - 1], layers_[l - 1].states, 1, opinion);
    log_probabilities(opinion.logits, layers_[l].states, opinion.log_probs);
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
