#pragma once

#include <vector>

#include "analysis/codec/bit_stack.h"
#include "models/helmholtz/machine.h"

namespace helmholtz {

// Codes rows at their free energy. Going up the layers, it pops each layer's states off the message
// with the recognition probabilities, and pushes the layer below with the generative ones. Decoding
// does the reverse, and so gets the popped bits back.
class BitsBackCoder {
 public:
  explicit BitsBackCoder(const Machine& machine);

  size_t width() const { return layers_[0].units; }
  uint32_t fingerprint() const;

  // Of a table's rows it codes only the counted units, and the decoder has to be told for each row
  // which columns are `modelled`, and not missing.
  std::vector<uint32_t> encode(const DataRows& rows);
  BitMatrix decode(std::vector<uint32_t> message, size_t rows, ConstBits modelled = {});

 private:
  // With the generative probabilities, given the layer above.
  void push_generated(BitStack& stack, size_t layer);
  void pop_generated(BitStack& stack, size_t layer);
  void push_unit(BitStack& stack, size_t layer, size_t unit);  // by `logits_`
  bool pop_unit(BitStack& stack, size_t layer, size_t unit);
  void push_cells(BitStack& stack, const Word* counted);
  void pop_cells(BitStack& stack, const Word* modelled);
  void sum_logits(size_t layer);  // with the lateral sums of all its units that are on
  void add_laterals_of(size_t layer, size_t unit);
  Direction direction(size_t layer) const { return direction_of(layer, data_direction_); }

  std::shared_ptr<const Decisions> decisions_;
  std::vector<IntegerLayer> generative_;
  std::vector<IntegerLayer> recognition_;
  std::vector<IntegerLayer> lateral_;
  Direction data_direction_;
  std::vector<int32_t> logits_;   // with their lateral sums
  std::vector<Activity> layers_;  // and one of no units above the top
};

}  // namespace helmholtz
