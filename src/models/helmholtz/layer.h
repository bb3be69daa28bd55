// A layer of stochastic binary units, given the states of another layer. Its `connections` are a
// matrix [inputs + 1, units]: the weights W, and under them the bias b.
//
//     logits = inputs W + b        p(unit is on | inputs) = sigmoid(logit)
//     d log p(states | inputs) / d logits = states - sigmoid(logits)
//
// Training in batches, evaluation, enumeration, sampling and recognition all go through the
// class here, a block of rows at a time. Two callers need other arithmetic, and take it from
// math/: a step on one example fuses these operations (activity.h), and the codec needs exact sums
// (integer_layer.h).
#pragma once

#include "math/bit_product.h"
#include "math/random.h"
#include "models/helmholtz/laterals.h"

namespace helmholtz {

inline View weights_of(View connections) { return connections.slice(0, connections.rows - 1); }
inline ConstView weights_of(ConstView connections) {
  return connections.slice(0, connections.rows - 1);
}
inline const float* bias_of(ConstView connections) { return connections[connections.rows - 1]; }

// The logits of a layer of so many units would not stay in the cache. They are made and used a
// panel of columns at a time, and made again for the gradient.
constexpr size_t kUnitsOfWideLayer = 16'384;
constexpr size_t kPanelUnits = 512;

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

  // `condition_on` and `score` in one, for a wide layer. It leaves no logits.
  void score_by_panels(ConstView connections, ConstBits inputs, ConstBits states,
                       LayerScratch& scratch, size_t group);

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

}  // namespace helmholtz
