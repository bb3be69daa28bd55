#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/matrix.h"
#include "math/activity.h"

namespace helmholtz {

// A layer's weights and bias rounded to whole multiples of 2^-12. Its logits are exact sums, and so
// the same on any processor.
class IntegerLayer {
 public:
  static constexpr int kFractionBits = 12;
  using Integers = std::vector<int32_t, LineAllocator<int32_t>>;

  explicit IntegerLayer(ConstView layer);

  size_t width() const { return width_; }
  const Integers& values() const { return values_; }

  // Valid until the next call. Sums wrap around, which costs bits but keeps them exact.
  std::span<const int32_t> logits(const Activity& from);

 private:
  size_t width_;
  Integers values_;  // [from + 1, padded(width)]
  Integers logits_;
};

}  // namespace helmholtz
