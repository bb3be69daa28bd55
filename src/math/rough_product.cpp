#include "math/rough_product.h"

#include "core/assert.h"
#include "math/thin_product.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "math/rough_product.cpp"
#include <hwy/foreach_target.h>  // must come before any other header of Highway

#include "math/sums-inl.h"

HWY_BEFORE_NAMESPACE();
namespace helmholtz::HWY_NAMESPACE {

// Along the product's inner axis, each value shares its 32 bits with the one a line further on.
constexpr size_t count_pairs(size_t inner) {
  return inner / (2 * kLine) * kLine + std::min(kLine, inner % (2 * kLine));
}
constexpr size_t first_of_pair(size_t pair) { return pair + pair / kLine * kLine; }

HWY_INLINE Vector step_for(Vector squares) {
  return hn::Sqrt(squares + splat(1e-30F)) * splat(1 / 32'000.0F);
}

HWY_INLINE Vector paired(Vector low, Vector high, Vector scale) {
  const auto bits = (round_into_low_bits(low, scale) & hn::Set(kIntegers, 0xFFFF)) |
                    hn::ShiftLeft<16>(round_into_low_bits(high, scale));
  return hn::BitCast(kFloats, bits);
}

// For values [inner, outer].
HWY_INLINE void pair_rows(ConstView values, View pairs, float* steps) {
  for_each_tile(values.cols, kWidestTile, [=]<size_t kVectors>(size_t col) HWY_ATTR {
    Tile<kVectors> scales = squares_of_columns<kVectors>(values, col);
    for (size_t v = 0; v < kVectors; ++v) {
      store(step_for(scales.parts[v]), steps + col + v * kLanes);
      scales.parts[v] = splat(1) / step_for(scales.parts[v]);
    }
    for (size_t pair = 0; pair < pairs.rows; ++pair) {
      const size_t row = first_of_pair(pair);
      Tile<kVectors> low(values[row] + col);
      const auto high =
          row + kLine < values.rows ? Tile<kVectors>(values[row + kLine] + col) : Tile<kVectors>();
      for (size_t v = 0; v < kVectors; ++v)
        low.parts[v] = paired(low.parts[v], high.parts[v], scales.parts[v]);
      low.store_to(pairs[pair] + col);
    }
  });
}

// For values [outer, inner], whose padding may hold anything.
HWY_INLINE void pair_columns(ConstView values, View pairs, float* steps) {
  const size_t whole = values.cols / kLanes * kLanes;
  const Mask rest = hn::FirstN(kFloats, values.cols - whole);
  const auto at = [=](const float* row, size_t col) HWY_ATTR {
    if (col < whole) return load(row + col);
    return col < values.cols ? hn::IfThenElseZero(rest, load(row + col)) : splat(0);
  };
  // The rows go a vector at a time, so that they share the slow root and division.
  for (size_t first = 0; first < values.rows; first += kLanes) {
    const size_t count = std::min(kLanes, values.rows - first);
    Vector squares[kLanes];
    for (size_t r = 0; r < kLanes; ++r) {
      Vector sum = splat(0);
      for (size_t c = 0; c < values.cols && r < count; c += kLanes)
        sum = hn::MulAdd(at(values[first + r], c), at(values[first + r], c), sum);
      squares[r] = sum;
    }
    const Vector step =
        step_for(fold_lanes(squares, [](Vector a, Vector b) HWY_ATTR { return a + b; }));
    store(step, steps + first);
    alignas(64) std::array<float, kLanes> scales;
    store(splat(1) / step, scales.data());
    for (size_t r = 0; r < count; ++r) {
      const float* row = values[first + r];
      for (size_t pair = 0; pair < pairs.cols; pair += kLanes) {
        const size_t col = first_of_pair(pair);
        store(paired(at(row, col), at(row, col + kLine), splat(scales[r])),
              pairs[first + r] + pair);
      }
    }
  }
}

PairedFactor pair_factor(const Operand& factor, bool inner_is_rows, Floats& room) {
  const ConstView values = factor.values;
  const size_t rows = inner_is_rows ? count_pairs(values.rows) : values.rows;
  const size_t cols = inner_is_rows ? values.cols : count_pairs(values.cols);
  const size_t size = rows * row_stride(cols);
  room.resize(std::max(room.size(), size + padded(inner_is_rows ? cols : rows)));
  const View pairs{room.data(), rows, cols, row_stride(cols)};
  (inner_is_rows ? pair_rows : pair_columns)(values, pairs, &room[size]);
  return {{pairs, factor.flipped}, &room[size]};
}

}  // namespace helmholtz::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace helmholtz {

HWY_EXPORT(pair_factor);

void multiply_roughly(Operand a, Operand b, View out, float scale, float keep) {
  // Rounding a value pays only if it is then used many times.
  if (std::min({out.rows, a.cols(), out.cols}) < 48 || !can_multiply_pairs())
    return multiply(a, b, out, scale, keep);
  HELMHOLTZ_ASSERT(a.rows() == out.rows && a.cols() == b.rows() && b.cols() == out.cols);
  HELMHOLTZ_ASSERT(is_padded(a.values) && is_padded(b.values) && is_padded(out));
  thread_local std::array<Floats, 2> rooms;
  const auto pair = HWY_DYNAMIC_DISPATCH(pair_factor);
  multiply_pairs(pair(a, a.flipped, rooms[0]), pair(b, !b.flipped, rooms[1]), out, scale, keep);
}

}  // namespace helmholtz
#endif
