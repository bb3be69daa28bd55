#include "models/helmholtz/layer.h"

#include <cmath>
#include <utility>

#include "core/assert.h"
#include "math/units.h"
#include "math/updates.h"

namespace helmholtz {

// Where vectors are shorter than a line, a product leaves part of the last one unwritten.
View LayerScratch::matrix(size_t rows, size_t cols) {
  if (floats.size() < rows * padded(cols)) floats.resize(rows * padded(cols));
  const View view{floats.data(), rows, cols, padded(cols)};
  for (size_t r = 0; r < rows && cols % kLine != 0; ++r) std::fill_n(view[r + 1] - kLine, kLine, 0.0F);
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

// Their deltas are left as they come.
void LayerGradient::add_rows_for(ConstBits inputs, std::span<const uint32_t> rows) {
  const size_t first = deltas_.rows();
  inputs_.reshape(first + rows.size(), inputs_.cols());
  deltas_.reshape(first + rows.size(), deltas_.cols());
  const Bits added = inputs_.view().slice(first, rows.size());
  const size_t given = words_for(inputs.cols);
  for (size_t i = 0; i < rows.size(); ++i) {
    for (size_t w = 0; w < added.stride; ++w) added[i][w] = w < given ? inputs[rows[i]][w] : 0;
    set_bit(added[i], added.cols - 1);
  }
}

void LayerGradient::add(ConstBits inputs, ConstView logits, ConstBits states, std::span<const float> weights) {
  HELMHOLTZ_ASSERT(inputs.rows == logits.rows && logits.cols == deltas_.cols());
  const size_t passes = weights.size() / inputs.rows;
  latest_passes_ = weights.size();
  latest_rows_.resize(inputs.rows);
  size_t count = 0;
  for (size_t r = 0; r < inputs.rows; ++r) {
    bool has_weight = false;
    for (const float weight : weights.subspan(r * passes, passes)) has_weight |= weight != 0;
    latest_rows_[count] = uint32_t(r);
    count += size_t(has_weight);
  }
  latest_rows_.resize(count);
  add_rows_for(inputs, latest_rows_);
  find_deltas(logits, states, weights, latest_rows_, deltas_.view().slice(deltas_.rows() - count, count));
}

// The passes that share their states share a row.
void LayerGradient::add_laterally(ConstBits states, const LayerGradient& layer) {
  const auto repeats = uint32_t(layer.latest_passes_ / states.rows);
  size_t term = layer.deltas_.rows() - layer.latest_rows_.size();
  uint32_t row = UINT32_MAX;
  for (const uint32_t pass : layer.latest_rows_) {
    const std::span<const float> deltas = layer.deltas_.view().row(term++);
    if (std::exchange(row, pass / repeats) == pass / repeats) {
      add_row(deltas, deltas_[deltas_.rows() - 1]);
    } else {
      add_rows_for(states, {&row, 1});
      std::ranges::copy(deltas, deltas_[deltas_.rows() - 1]);
    }
  }
}

// The gradient is made and used a block at a time, so it never leaves the cache.
void LayerGradient::apply(View connections, const Update& for_weights, const Update& for_bias,
                          size_t moment_distance, LayerScratch& scratch) {
  HELMHOLTZ_ASSERT(connections.rows == inputs_.cols() && connections.cols == deltas_.cols());
  constexpr size_t kMostRows = 256;
  constexpr size_t kMostCols = 1024;
  const size_t block_rows = divide_up(connections.rows, divide_up(connections.rows, kMostRows));
  transpose(inputs_, scratch.transposed);
  for (size_t col = 0, cols = 0; col < connections.cols; col += cols) {
    cols = connections.cols - col < 3 * kMostCols / 2 ? connections.cols - col : kMostCols;
    for (size_t first = 0; first < connections.rows; first += block_rows) {
      const size_t rows = std::min(block_rows, connections.rows - first);
      const View gradient = scratch.matrix(rows, cols);
      scratch.product.multiply(scratch.transposed.view().slice(first, rows), deltas_.view().columns(col, cols), nullptr, gradient);
      const View block = connections.slice(first, rows).columns(col, cols);
      const size_t weights = std::min(rows, connections.rows - 1 - first);
      apply_update(for_weights, block.slice(0, weights), gradient.slice(0, weights), moment_distance);
      apply_update(for_bias, block.slice(weights, rows - weights), gradient.slice(weights, rows - weights), moment_distance);
    }
  }
  clear();
}

// Only the triangle that holds weights is made, a block of rows at a time.
void LayerGradient::apply_laterally(View lateral, Direction direction, const Update& update,
                                    size_t moment_distance, LayerScratch& scratch) {
  constexpr size_t kBlockRows = 32;
  const size_t units = deltas_.cols();
  HELMHOLTZ_ASSERT(lateral.rows == units && lateral.cols == lateral_group_size(units));
  transpose(inputs_, scratch.transposed);
  for (size_t first = 0; first < units; first += kBlockRows) {
    const UnitRange group = group_of(first, units);
    const UnitRange sources{first, std::min(first + kBlockRows, group.end)};
    const UnitRange targets = with_later_units(sources, units, direction);
    const View gradient = scratch.matrix(sources.size(), targets.size());
    scratch.product.multiply(scratch.transposed.view().slice(first, gradient.rows),
                             deltas_.view().columns(targets.first, targets.size()), nullptr, gradient);
    for (size_t unit = first; unit < sources.end; ++unit) {
      float* row = gradient[unit - first];
      const UnitRange kept = with_later_units({unit, unit + 1}, units, direction);
      std::fill_n(row, kept.first - targets.first, 0.0F);
      row[unit - targets.first] = 0;
      std::fill(row + (kept.end - targets.first), row + padded(targets.size()), 0.0F);
    }
    apply_update(update, lateral.slice(first, gradient.rows).columns(targets.first - group.first, targets.size()), gradient, moment_distance);
  }
  clear();
}

void LayerGradient::clear() {
  inputs_.reshape(0, inputs_.cols());
  deltas_.reshape(0, deltas_.cols());
}

}  // namespace helmholtz
