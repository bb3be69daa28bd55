#include "math/integer_layer.h"

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "math/integer_layer.cpp"
#include <hwy/foreach_target.h>  // must come before any other header of Highway

#include "math/sums-inl.h"

HWY_BEFORE_NAMESPACE();
namespace helmholtz::HWY_NAMESPACE {

void sum_integer_rows(const uint32_t* layer, const Activity& from, std::span<uint32_t> out) {
  const size_t stride = out.size();
  for_each_tile(stride, kWidestTile, [&]<size_t kVectors>(size_t col) HWY_ATTR {
    Tile<kVectors, uint32_t> sum(layer + from.units * stride + col);
    sum.add_rows(layer + col, stride, from.rows.data(), from.rows.data() + from.count);
    sum.store_to(&out[col]);
  });
}

}  // namespace helmholtz::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace helmholtz {

HWY_EXPORT(sum_integer_rows);

IntegerLayer::IntegerLayer(ConstView layer)
    : width_(layer.cols), values_(layer.rows * padded(width_)), logits_(padded(width_)) {
  // Scaling by a power of two is exact, and lround does not depend on the rounding mode.
  constexpr float kLargest = 1024;
  for (size_t r = 0; r < layer.rows; ++r) {
    for (size_t c = 0; c < width_; ++c) {
      const float weight = std::clamp(layer[r][c], -kLargest, kLargest);
      values_[r * padded(width_) + c] = int32_t(std::lround(weight * (1 << kFractionBits)));
    }
  }
}

std::span<const int32_t> IntegerLayer::logits(const Activity& from) {
  const std::span<uint32_t> out(reinterpret_cast<uint32_t*>(logits_.data()), logits_.size());
  HWY_DYNAMIC_DISPATCH(sum_integer_rows)
  (reinterpret_cast<const uint32_t*>(values_.data()), from, out);
  return {logits_.data(), width_};
}

}  // namespace helmholtz
#endif
