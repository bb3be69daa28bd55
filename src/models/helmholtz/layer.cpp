#include "models/helmholtz/layer.h"

#include <cmath>
#include <utility>

#include "core/assert.h"
#include "math/units.h"
#include "math/updates.h"

namespace helmholtz {

void Conditional::condition_on(ConstView connections, ConstBits inputs, LayerScratch& scratch,
                               size_t group) {
  logits.reshape(inputs.rows, connections.cols);
  scratch.product.multiply(inputs, weights_of(connections), bias_of(connections), logits, group);
}

void Conditional::draw(size_t count, Stream& stream, LayerScratch& scratch, BitMatrix& states) {
  const size_t units = logits.cols();
  states.reshape(count, units);
  log_probs.resize(count);
  if (scratch.floats.size() < count * padded(units)) scratch.floats.resize(count * padded(units));
  const View uniforms{scratch.floats.data(), count, units, padded(units)};
  stream.fill_uniform(uniforms.with_padding());
  draw_states(logits, uniforms, states, log_probs);
}

void Conditional::score(size_t count, ConstBits states) {
  log_probs.resize(count);
  log_probabilities(logits, states, log_probs);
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

void LayerGradient::add_inputs(std::span<const Word> inputs) {
  const size_t row = deltas_.rows();
  inputs_.reshape(row + 1, inputs_.cols());
  deltas_.reshape(row + 1, deltas_.cols());
  const std::span<Word> words = inputs_.view().row(row);
  HELMHOLTZ_ASSERT(inputs.size() <= words.size());
  std::fill(std::ranges::copy(inputs, words.begin()).out, words.end(), 0);
  set_bit(words.data(), inputs_.cols() - 1);
  std::fill_n(deltas_[row], padded(deltas_.cols()), 0.0F);
}

void LayerGradient::add_term(std::span<const float> logits, const Word* states, float weight) {
  HELMHOLTZ_ASSERT(deltas_.rows() > 0 && logits.size() == deltas_.cols());
  add_deltas(logits, states, weight, deltas_[deltas_.rows() - 1]);
}

void LayerGradient::add_terms_of(const LayerGradient& other, size_t row) {
  HELMHOLTZ_ASSERT(deltas_.rows() > 0 && other.deltas_.cols() == deltas_.cols());
  add_row(other.deltas_.view().row(row), deltas_[deltas_.rows() - 1]);
}

// The gradient is made and used a block of rows at a time, so it never leaves the cache.
void LayerGradient::apply(View connections, const Update& for_weights, const Update& for_bias,
                          size_t moment_distance, LayerScratch& scratch) {
  HELMHOLTZ_ASSERT(connections.rows == inputs_.cols() && connections.cols == deltas_.cols());
  constexpr size_t kBlockFloats = 16'384;
  const size_t block_rows = std::max<size_t>(32, kBlockFloats / connections.stride);
  if (scratch.floats.size() < block_rows * connections.stride)
    scratch.floats.resize(block_rows * connections.stride);
  transpose(inputs_, scratch.transposed);
  for (size_t first = 0; first < connections.rows; first += block_rows) {
    const size_t rows = std::min(block_rows, connections.rows - first);
    const View gradient{scratch.floats.data(), rows, connections.cols, connections.stride};
    for (size_t r = 0; r < rows; ++r) std::fill_n(gradient[r + 1] - kLine, kLine, 0.0F);  // padding
    scratch.product.multiply(scratch.transposed.view().slice(first, rows), deltas_, nullptr,
                             gradient);
    const size_t weights = std::min(rows, connections.rows - 1 - first);
    apply_update(for_weights, connections.slice(first, weights).with_padding(), gradient.data,
                 moment_distance);
    apply_update(for_bias, connections.slice(first + weights, rows - weights).with_padding(),
                 gradient[weights], moment_distance);
  }
  clear();
}

// Only the triangle that holds weights is made, a block of rows at a time.
void LayerGradient::apply_laterally(View lateral, Direction direction, const Update& update,
                                    size_t moment_distance, LayerScratch& scratch) {
  constexpr size_t kBlockRows = 32;
  const size_t units = deltas_.cols();
  HELMHOLTZ_ASSERT(lateral.rows == units && lateral.cols == lateral_group_size(units));
  if (scratch.floats.size() < kBlockRows * lateral.stride)
    scratch.floats.resize(kBlockRows * lateral.stride);
  transpose(inputs_, scratch.transposed);
  for (size_t first = 0; first < units; first += kBlockRows) {
    const UnitRange group = group_of(first, units);
    const UnitRange sources{first, std::min(first + kBlockRows, group.end)};
    const UnitRange targets = with_later_units(sources, units, direction);
    const View gradient{scratch.floats.data(), sources.size(), targets.size(),
                        row_stride(targets.size())};
    scratch.product.multiply(
        scratch.transposed.view().slice(first, gradient.rows),
        {deltas_[0] + targets.first, deltas_.rows(), targets.size(), deltas_.view().stride},
        nullptr, gradient);
    for (size_t unit = first; unit < sources.end; ++unit) {
      float* row = gradient[unit - first];
      const UnitRange kept = with_later_units({unit, unit + 1}, units, direction);
      std::fill_n(row, kept.first - targets.first, 0.0F);
      row[unit - targets.first] = 0;
      std::fill(row + (kept.end - targets.first), row + padded(targets.size()), 0.0F);
      apply_update(update, {lateral[unit] + (targets.first - group.first), padded(targets.size())},
                   row, moment_distance);
    }
  }
  clear();
}

void LayerGradient::clear() {
  inputs_.reshape(0, inputs_.cols());
  deltas_.reshape(0, deltas_.cols());
}

}  // namespace helmholtz
