// One explanation of one row, which can be changed a unit at a time. It keeps each layer's logits,
// so that a change costs one row of weights and not a whole pass.
#pragma once

#include "models/helmholtz/layer.h"
#include "models/helmholtz/machine.h"
#include "models/helmholtz/sweep.h"

namespace helmholtz {

class Explanation {
 public:
  struct Layer {
    std::vector<Word> states;
    Floats logits;        // given the layer above, and with the lateral sums
    double log_prob = 0;  // of the states; for the data, of the counted ones
  };

  // The machine must outlive it.
  explicit Explanation(const Machine& machine);

  // Those of a pass of `wake`, without their logits.
  void take_states(const Sweep& sweep, size_t pass);

  // After the states, or the counted units, have been set from outside.
  void refresh();

  // All that makes it this explanation, and the way back, with its logits.
  void append_states(std::vector<Word>& words) const;
  void restore_states(const Word* words);

  // log p(data, explanation)
  double log_joint() const;

  // Each of these makes its change if that adds more than `least_gain` to the log joint. The second
  // takes the data's states and counted units that differ in one column.
  bool try_flip(size_t layer, size_t unit, double least_gain);
  bool try_cell(size_t column, const std::vector<Word>& states,
                const std::vector<Word>& now_counted, double least_gain);

  std::vector<Layer> layers;
  std::vector<Word> counted;  // of the data's units

 private:
  // Leaves the shifted logits in `trials_`.
  double try_shift(size_t layer, const float* shift, float sign);
  const float* lateral_row(size_t layer, size_t unit);
  void accept(size_t layer, double log_prob);

  const Machine* machine_;
  std::vector<Floats> trials_;
  Floats shift_;
  LayerScratch scratch_;
  Matrix sums_;
};

}  // namespace helmholtz
