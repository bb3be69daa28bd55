#pragma once

#include "math/updates.h"
#include "models/helmholtz/layer.h"
#include "models/optimizer.h"

namespace helmholtz {

// The gradient of a weighted sum of log-probabilities with respect to one matrix of connections. It
// is kept as the two factors of inputs^T * deltas, with a row for each distinct input.
class LayerGradient {
 public:
  LayerGradient(size_t inputs, size_t units) : inputs_(0, inputs + 1), deltas_(0, units) {}

  // Adds the sum over passes of weight * log p(states | inputs), given the logits that each row of
  // inputs gave. Where there are fewer rows than weights, each serves that many consecutive passes.
  void add(ConstBits inputs, ConstView logits, ConstBits states, std::span<const float> weights);

  // The same for a wide layer, whose logits `apply` will find. Between two calls of `apply`, use
  // either this or `add`, never both.
  void add_without_logits(ConstBits inputs, ConstBits states, std::span<const float> weights);

  // The same for lateral weights, whose logits are those of the passes that `layer` took last.
  void add_laterally(ConstBits states, const LayerGradient& layer);

  // Moves the weights and the bias along the gradient, which is then zero again. The optimizer's
  // moments lie `moment_distance` after the connections.
  void apply(View connections, const Update& for_weights, const Update& for_bias,
             size_t moment_distance, LayerScratch& scratch);

  // The same, except that the weights from `rare` inputs are visited only when those were on, or
  // are due.
  void apply_lazily(View connections, const Update& for_weights, const Update& for_bias,
                    const Word* rare, const LazyUpdate& lazy, size_t moment_distance,
                    LayerScratch& scratch);

  // The same for lateral weights, whose inputs are the layer's own states.
  void apply_laterally(View lateral, Direction direction, const Update& update,
                       size_t moment_distance, LayerScratch& scratch);

 private:
  void add_inputs(ConstBits inputs, std::span<const uint32_t> rows);
  View add_deltas(size_t rows);
  ConstView deltas_of_panel(ConstView connections, size_t first, size_t count, BitProduct& product);
  void clear();

  BitMatrix inputs_;  // [rows, inputs + 1], whose last column is on, for the bias
  Matrix deltas_;     // [rows, units]: the gradient with respect to the logits
  BitMatrix states_;  // without logits, these two stand in place of the deltas
  std::vector<float> weights_;
  Matrix panel_;
  size_t latest_passes_ = 0;
  std::vector<uint32_t> latest_rows_;  // of the inputs that were last added, those with any weight
};

}  // namespace helmholtz
