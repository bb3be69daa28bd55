#include "models/helmholtz/layer.h"

#include <cmath>
#include <utility>

#include "math/packing.h"
#include "math/units.h"
#include "math/updates.h"

namespace helmholtz {

// Where vectors are shorter than a line, a product leaves part of the last one unwritten.
View LayerScratch::matrix(size_t rows, size_t cols) {
  if (floats.size() < rows * padded(cols)) floats.resize(rows * padded(cols));
  const View view{floats.data(), rows, cols, padded(cols)};
  for (size_t r = 0; r < rows && cols % kLine != 0; ++r)
    std::fill_n(view[r + 1] - kLine, kLine, 0.0F);
  return view;
}

void Conditional::condition_on(ConstView connections, ConstBits inputs, LayerScratch& scratch,
                               size_t group) {
  logits.reshape(inputs.rows, connections.cols);
  scratch.product.multiply(inputs, weights_of(connections), bias_of(connections), logits, group);
}

void Conditional::draw(size_t count, Stream& stream, LayerScratch& scratch, BitMatrix& states) {
  const size_t units = logits.cols();
  states.reshape(count, units);
  log_probs.resize(count);
  const View uniforms = scratch.matrix(count, units);
  stream.fill_uniform(uniforms.with_padding());
  draw_states(logits, uniforms, states, log_probs);
}

void Conditional::score(size_t count, ConstBits states) {
  log_probs.resize(count);
  log_probabilities(logits, states, log_probs);
}

void Conditional::score_by_panels(ConstView connections, ConstBits inputs, ConstBits states,
                                  LayerScratch& scratch, size_t group) {
  logits.reshape(0, connections.cols);
  log_probs.assign(inputs.rows, 0);
  std::vector<double> part(inputs.rows);
  for (size_t first = 0; first < connections.cols; first += kPanelUnits) {
    const ConstView panel =
        connections.columns(first, std::min(kPanelUnits, connections.cols - first));
    prefetch_whole(panel);
    const View own = scratch.matrix(inputs.rows, panel.cols);
    scratch.product.multiply(inputs, weights_of(panel), bias_of(panel), own, group);
    log_probabilities(own, states.columns(first, panel.cols), part);
    std::ranges::transform(log_probs, part, log_probs.begin(), std::plus());
  }
}

void Conditional::add_sums(ConstView sums) {
  const size_t each = logits.rows() / sums.rows;
  for (size_t r = 0; r < logits.rows(); ++r) add_row(sums.row(r / each), logits[r]);
}

// A logit is above a logistic random number with the probability sigmoid(logit).
void Conditional::draw_with_laterals(ConstView lateral, Direction direction, Stream& stream,
                                     BitMatrix& states) {
  Matrix thresholds(logits.rows(), logits.cols());
  stream.fill_uniform(thresholds.view().with_padding());
  for (float& value : thresholds.view().with_padding()) value = std::log(value / (1 - value));
  decide_in_turn(lateral, direction, thresholds, logits, states);
  score(logits.rows(), states);
}

Matrix Conditional::take_probabilities() {
  logits_to_probabilities(logits);
  return std::exchange(logits, {});
}

BitMatrix Conditional::take_likeliest_states() {
  BitMatrix states(logits.rows(), logits.cols());
  for (float& logit : logits.view().with_padding()) logit = -logit;
  for (size_t r = 0; r < logits.rows(); ++r) pack_at_most(logits.view().row(r), -1e-30F, states[r]);
  return states;
}

}  // namespace helmholtz
