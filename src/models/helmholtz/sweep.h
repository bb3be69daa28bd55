#pragma once

#include <vector>

#include "math/bit_product.h"
#include "math/random.h"
#include "models/helmholtz/machine.h"

namespace helmholtz {

// How many rows a sweep should hold, so that its logits stay in the cache beside the weights.
constexpr size_t kSweepRows = 128;

// Many passes through a machine at once, one a row. Every estimator weights what a sweep leaves.
class Sweep {
 public:
  // What one direction's connections make of a layer.
  struct Opinion {
    Matrix logits;                  // one row for each distinct input
    std::vector<double> log_probs;  // of the layer's states, in nats, for each pass
  };
  struct Layer {
    BitMatrix states;
    Opinion generative;
    Opinion recognition;  // empty for the data
  };

  // Recognition draws `samples` explanations of each row of `data`. Row r of a hidden layer then
  // belongs to example r / samples.
  void wake(const Machine& machine, ConstBits data, size_t samples, Stream& stream);

  // The generative model draws fantasies, and recognition gives its opinion of them.
  void sleep(const Machine& machine, size_t count, Stream& stream);

  // Only the first halves of those two.
  void recognise(const Machine& machine, ConstBits data, size_t samples, Stream& stream);
  void dream(const Machine& machine, size_t count, Stream& stream);

  const Layer& operator[](size_t layer) const { return layers_[layer]; }

  // For each pass: log p(data, explanation) - log q(explanation | data).
  const std::vector<double>& log_weights();

 private:
  void predict(ConstView connections, ConstBits from, size_t group, Opinion& opinion);
  void predict_downward(const Machine& machine, size_t layer, size_t group);
  void draw(Opinion& opinion, BitMatrix& states, Stream& stream);

  size_t passes_ = 0;
  std::vector<Layer> layers_;
  BitProduct product_;
  Floats uniforms_;
  std::vector<double> log_weights_;
};

}  // namespace helmholtz
