#pragma once

#include <optional>
#include <vector>

#include "data/bars.h"
#include "data/dataset.h"

namespace helmholtz {

// One shard's endless sequence of training examples, shuffled afresh each epoch. An example depends
// only on its position in the sequence, so a run can resume anywhere.
class Batches {
 public:
  Batches(const Dataset& data, size_t shard, uint64_t seed);

  // Both fill `out` with the examples from `position` on. `stream` serves the generator and fresh
  // binarization.
  void fill(uint64_t position, Stream& stream, const Bits& out);
  void fill(uint64_t position, View out);

  // With the counted units of a table, or else no rows of them.
  void fill(uint64_t position, Stream& stream, BitMatrix& states, BitMatrix& counted);

  bool has_counted_units() const { return !generator_ && rows_->counted.rows() > 0; }

 private:
  size_t row_at(uint64_t position);

  const Examples* rows_ = nullptr;
  std::optional<BarsGenerator> generator_;
  uint64_t seed_;
  uint32_t shard_;
  uint64_t epoch_start_ = 0;
  std::vector<uint32_t> order_;
  Floats uniforms_;
};

}  // namespace helmholtz
