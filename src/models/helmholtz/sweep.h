#pragma once

#include <vector>

#include "data/examples.h"
#include "models/helmholtz/machine.h"

namespace helmholtz {

// How many rows a sweep should hold, so that its logits stay in the cache beside the weights.
constexpr size_t kSweepRows = 128;

// Whether a sweep scores the data by panels, and so keeps no logits for it.
inline bool goes_by_panels(const Machine& machine, bool has_counted_units) {
  return machine.width(0) >= kUnitsOfWideLayer && !machine.has_laterals(0) && !has_counted_units;
}

// Many passes through a machine at once, one a row. Every estimator weights what a sweep leaves.
class Sweep {
 public:
  struct Layer {
    BitMatrix states;         // [passes, units]; for the data, one row for each example
    Conditional generative;   // given the layer above
    Conditional recognition;  // given the layer below; empty for the data
    Matrix lateral_sums;      // like the states
  };

  // Large products round the weights to 16 bits, which moves a log weight far less than the draws
  // do.
  Sweep() { scratch_.product.precision = Precision::half; }

  // Recognition draws `samples` explanations of each row of `data`. Row r of a hidden layer then
  // belongs to example r / samples.
  void wake(const Machine& machine, const DataRows& data, size_t samples, Stream& stream);

  // The same for one row, with explanations from the generative model in place of recognition. It
  // returns the log weights, log p(row | explanation).
  const std::vector<double>& explain_by_prior(const Machine& machine, const DataRows& row,
                                              size_t samples, Stream& stream);

  // The generative model draws fantasies, and recognition scores their causes. It sees
  // them with the gaps of these `counted` rows, as it will see data.
  void sleep(const Machine& machine, size_t count, Stream& stream, ConstBits counted = {});

  // The first halves of `wake` and of `sleep`.
  void recognize(const Machine& machine, ConstBits data, size_t samples, Stream& stream);
  void dream(const Machine& machine, size_t count, Stream& stream);

  bool draws_all_cells = false;  // that are missing, with lateral weights or without

  LayerScratch& scratch() { return scratch_; }
  const Layer& operator[](size_t layer) const { return layers_[layer]; }

  ConstBits states_above(size_t layer) const;  // above the top, one row of no units

  // The data of `wake` as the generative model explains it: a row for each example or, where each
  // pass has drawn missing cells, for each pass. Under lateral weights it draws those that come
  // before a known one.
  DataRows data() const;
  DataRows data_of(size_t pass) const;

  // For each pass: log p(data, explanation) - log q(explanation | data).
  const std::vector<double>& log_weights();

 private:
  bool has_drawn_cells() const { return drawn_states_.rows() > 0; }
  void predict_downward(const Machine& machine, size_t layer, size_t group);

  void take_data(const Machine& machine, ConstBits data, size_t samples);
  void predict_given(const Machine& machine, size_t layer, size_t group);
  void draw_downward(const Machine& machine, size_t layer, Stream& stream);
  ConstBits known_states(const DataRows& data);
  void explain_data(const Machine& machine, const DataRows& data, size_t group, Stream& stream);
  void dream_cells(const Machine& machine, Stream& stream);
  void draw_missing_cells(const Machine& machine, Stream& stream);

  size_t passes_ = 0;
  ConstBits states_;  // of the data, as the generative model sees them
  ConstBits counted_;
  BitMatrix known_;
  BitMatrix drawn_states_;  // [passes, units], or none
  BitMatrix drawn_counted_;
  std::vector<double> drawn_log_probs_;
  std::vector<Layer> layers_;
  LayerScratch scratch_;
  std::vector<double> log_weights_;
};

}  // namespace helmholtz
