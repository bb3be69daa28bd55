#include "models/helmholtz/layer_gradient.h"

#include <numeric>
#include <utility>

#include "core/assert.h"
#include "math/units.h"

namespace helmholtz {

constexpr size_t kGradientRows = 256;  // that are made at once

void LayerGradient::add_inputs(ConstBits inputs, std::span<const uint32_t> rows) {
  const size_t first = inputs_.rows();
  inputs_.reshape(first + rows.size(), inputs_.cols());
  const Bits added = inputs_.view().slice(first, rows.size());
  const size_t given = words_for(inputs.cols);
  for (size_t i = 0; i < rows.size(); ++i) {
    for (size_t w = 0; w < added.stride; ++w) added[i][w] = w < given ? inputs[rows[i]][w] : 0;
    set_bit(added[i], added.cols - 1);
  }
}

// The new rows, which hold anything.
View LayerGradient::add_deltas(size_t rows) {
  deltas_.reshape(deltas_.rows() + rows, deltas_.cols());
  return deltas_.view().slice(deltas_.rows() - rows, rows);
}

void LayerGradient::add(ConstBits inputs, ConstView logits, ConstBits states,
                        std::span<const float> weights) {
  HELMHOLTZ_ASSERT(inputs.rows == logits.rows && logits.cols == deltas_.cols() && weights_.empty());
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
  add_inputs(inputs, latest_rows_);
  find_deltas(logits, states, weights, latest_rows_, add_deltas(count));
}

void LayerGradient::add_without_logits(ConstBits inputs, ConstBits states,
                                       std::span<const float> weights) {
  for (size_t pass = 0; pass < weights.size(); ++pass) {
    if (weights[pass] == 0) continue;
    add_inputs(inputs, std::array{uint32_t(pass / (weights.size() / inputs.rows))});
    states_.reshape(inputs_.rows(), states.cols);
    std::ranges::copy(states.row(pass / (weights.size() / states.rows)), states_[weights_.size()]);
    weights_.push_back(weights[pass]);
  }
}

// The panel's connections must not have moved yet.
ConstView LayerGradient::deltas_of_panel(ConstView connections, size_t first, size_t count,
                                         BitProduct& product) {
  if (weights_.empty()) return deltas_.view().columns(first, count);
  HELMHOLTZ_ASSERT(deltas_.rows() == 0);
  prefetch_whole(connections.columns(first, count));
  panel_.reshape(inputs_.rows(), count);
  product.multiply(inputs_, connections.columns(first, count), nullptr, panel_);
  latest_rows_.resize(inputs_.rows());
  std::iota(latest_rows_.begin(), latest_rows_.end(), 0);
  find_deltas(panel_, states_.view().columns(first, count), weights_, latest_rows_, panel_);
  return panel_;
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
      add_inputs(states, {&row, 1});
      std::ranges::copy(deltas, add_deltas(1).data);
    }
  }
}

// The gradient is made and used a block at a time, so it never leaves the cache.
void LayerGradient::apply(View connections, const Update& for_weights, const Update& for_bias,
                          size_t moment_distance, LayerScratch& scratch) {
  HELMHOLTZ_ASSERT(connections.rows == inputs_.cols() && connections.cols == deltas_.cols());
  const size_t most_cols = weights_.empty() ? 1024 : kPanelUnits;
  const size_t block_rows = divide_up(connections.rows, divide_up(connections.rows, kGradientRows));
  transpose(inputs_, scratch.transposed);
  for (size_t col = 0, cols = 0; col < connections.cols; col += cols) {
    cols = connections.cols - col < 3 * most_cols / 2 ? connections.cols - col : most_cols;
    const ConstView deltas = deltas_of_panel(connections, col, cols, scratch.product);
    for (size_t first = 0; first < connections.rows; first += block_rows) {
      const size_t rows = std::min(block_rows, connections.rows - first);
      const View gradient = scratch.matrix(rows, cols);
      scratch.product.multiply(scratch.transposed.view().slice(first, rows), deltas, nullptr,
                               gradient);
      const View block = connections.slice(first, rows).columns(col, cols);
      const size_t weights = std::min(rows, connections.rows - 1 - first);
      apply_update(for_weights, block.slice(0, weights), gradient.slice(0, weights),
                   moment_distance);
      apply_update(for_bias, block.slice(weights, rows - weights),
                   gradient.slice(weights, rows - weights), moment_distance);
    }
  }
  clear();
}

void LayerGradient::apply_lazily(View connections, const Update& for_weights,
                                 const Update& for_bias, const Word* rare, const LazyUpdate& lazy,
                                 size_t moment_distance, LayerScratch& scratch) {
  transpose(inputs_, scratch.transposed);
  const Bits inputs = scratch.transposed;
  const size_t bias = connections.rows - 1;
  // The inputs of the rows that need a gradient move up to the top, to be multiplied together.
  std::vector<size_t> rows;
  for (size_t row = 0; row <= bias; ++row) {
    if (row < bias && get_bit(rare, row) &&
        std::ranges::all_of(inputs.row(row), std::logical_not()))
      continue;
    for (size_t w = 0; w < inputs.stride; ++w) inputs[rows.size()][w] = inputs[row][w];
    rows.push_back(row);
  }
  for (size_t first = 0; first < rows.size(); first += kGradientRows) {
    const View gradient =
        scratch.matrix(std::min(kGradientRows, rows.size() - first), connections.cols);
    scratch.product.multiply(inputs.slice(first, gradient.rows), deltas_, nullptr, gradient);
    for (size_t r = 0; r < gradient.rows; ++r) {
      const size_t row = rows[first + r];
      // The weights and both moments of a row that comes soon.
      for (size_t copy = 0; copy < 3 && first + r + 2 < rows.size(); ++copy)
        prefetch(
            std::span(connections[rows[first + r + 2]] + copy * moment_distance, connections.cols));
      apply_update(row == bias ? for_bias : (get_bit(rare, row) ? lazy.when_on : for_weights),
                   connections.slice(row, 1), gradient.slice(r, 1), moment_distance);
    }
  }
  const Matrix none(1, connections.cols);
  for (size_t row = bias * lazy.turn / kLazyPeriod; row < bias * (lazy.turn + 1) / kLazyPeriod;
       ++row) {
    if (get_bit(rare, row))
      apply_update(lazy.when_due, connections.slice(row, 1), none, moment_distance);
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
                             deltas_.view().columns(targets.first, targets.size()), nullptr,
                             gradient);
    for (size_t unit = first; unit < sources.end; ++unit) {
      float* row = gradient[unit - first];
      const UnitRange kept = with_later_units({unit, unit + 1}, units, direction);
      std::fill_n(row, kept.first - targets.first, 0.0F);
      row[unit - targets.first] = 0;
      std::fill(row + (kept.end - targets.first), row + padded(targets.size()), 0.0F);
    }
    apply_update(
        update,
        lateral.slice(first, gradient.rows).columns(targets.first - group.first, targets.size()),
        gradient, moment_distance);
  }
  clear();
}

void LayerGradient::clear() {
  inputs_.reshape(0, inputs_.cols());
  deltas_.reshape(0, deltas_.cols());
  weights_.clear();
}

}  // namespace helmholtz
