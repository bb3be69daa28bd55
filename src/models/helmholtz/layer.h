// A layer of stochastic binary units, given the states of another layer. Its `connections` are a
// matrix [inputs + 1, units]: the weights W, and under them the bias b.
//
//     logits = inputs W + b        p(unit is on | inputs) = sigmoid(logit)
//     d log p(states | inputs) / d logits = states - sigmoid(logits)
//
// Training in batches, evaluation, enumeration, sampling and recognition all go through the two
// classes here, a block of rows at a time. Two callers need other arithmetic, and take it from
// math/: a step on one example fuses these operations (units.h), and the codec needs exact sums
// (integer_layer.h).
#pragma once

#include "math/bit_product.h"
#include "math/random.h"
#include "math/updates.h"
#include "models/helmholtz/laterals.h"

namespace helmholtz {

inline ConstView weights_of(ConstView connections) {
  return connections.slice(0, connections.rows - 1);
}
inline const float* bias_of(ConstView connections) { return connections[connections.rows - 1]; }

// Layers that are used in turn share one, which then stays in the cache.
struct LayerScratch {
  View matrix(size_t rows, size_t cols);  // in `floats`, with zeros in its padding

  BitProduct product;
  BitMatrix transposed;
  Floats floats;
};

// The distribution of a layer's units for each row of a block of inputs.
class Conditional {
 public:
  // Each `group` consecutive rows may resemble each other, as the samples of one example do.
  void condition_on(ConstView connections, ConstBits inputs, LayerScratch& scratch,
                    size_t group = 1);

  // Both fill `log_probs` for `count` rows of states. Where there are fewer rows of inputs, or of
  // given states, each serves that many consecutive ones.
  void draw(size_t count, Stream& stream, LayerScratch& scratch, BitMatrix& states);
  void score(size_t count, ConstBits states);

  // With lateral weights, the first comes before `score`, and the second takes the place of `draw`.
  // Each row of `sums` serves as many consecutive rows as one of given states does.
  void add_sums(ConstView sums);
  void draw_with_laterals(ConstView lateral, Direction direction, Stream& stream,
                          BitMatrix& states);

  // Both use up the logits.
  Matrix take_probabilities();
  BitMatrix take_likeliest_states();

  Matrix logits;                  // [rows of inputs, units]
  std::vector<double> log_probs;  // in nats
};

// The gradient of a weighted sum of log-probabilities with respect to one matrix of connections. It
// is kept as the two factors of inputs^T * deltas, with a row for each distinct input.
class LayerGradient {
 public:
  LayerGradient(size_t inputs, size_t units) : inputs_(0, inputs + 1), deltas_(0, units) {}

  // Adds the sum over passes of weight * log p(states | inputs), given the logits that each row of
  // inputs gave. Where there are fewer rows than weights, each serves that many consecutive passes.
  void add(ConstBits inputs, ConstView logits, ConstBits states, std::span<const float> weights);

  // The same for lateral weights, whose logits are those of the passes that `layer` took last.
  void add_laterally(ConstBits states, const LayerGradient& layer);

  // Moves the weights and the bias along the gradient, which is then zero again. The optimizer's
  // moments lie `moment_distance` after the connections.
  void apply(View connections, const Update& for_weights, const Update& for_bias,
             size_t moment_distance, LayerScratch& scratch);

  // The same for lateral weights, whose inputs are the layer's own states.
  void apply_laterally(View lateral, Direction direction, const Update& update,
                       size_t moment_distance, LayerScratch& scratch);

 private:
  void add_rows_for(ConstBits inputs, std::span<const uint32_t> rows);
  void clear();

  BitMatrix inputs_;  // [rows, inputs + 1], whose last column is on, for the bias
  Matrix deltas_;     // [rows, units]: the gradient with respect to the logits
  size_t latest_passes_ = 0;
  std::vector<uint32_t> latest_rows_;  // of the inputs that were last added, those with any weight
};

}  // namespace helmholtz
