#include "math/thin_product.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "math/thin_product.cpp"
#include <hwy/foreach_target.h>  // must come before any other header of Highway

#include "math/sums-inl.h"

HWY_BEFORE_NAMESPACE();
namespace helmholtz::HWY_NAMESPACE {

// The sums stay in registers, of which AVX-512 has 32 and AVX2 has 16.
constexpr size_t kSums = kLanes == kLine ? 24 : 12;
constexpr size_t kWidestPanel = kLanes == kLine ? 4 : 3;  // vectors
constexpr size_t kPanelDepth = 256;

// A panel is a few columns of the second factor. Element (r, k) of the first is
// a[r * down + k * across].
struct PanelProduct {
  const float* a;
  size_t down;
  size_t across;
  ConstView panel;
  View out;
  float scale;
  float keep;
};

// Takes `kRows` rows at a time from `row` on, and what is left in smaller numbers.
template <size_t kRows, size_t kVectors>
HWY_NOINLINE void multiply_rows(const PanelProduct& product, size_t row) {
  const auto [first, down, across, panel, out, scale, keep] = product;
  for (; row + kRows <= out.rows; row += kRows) {
    Vector sums[kRows][kVectors];
#pragma GCC unroll 8
    for (size_t r = 0; r < kRows; ++r) {
#pragma GCC unroll 4
      for (size_t v = 0; v < kVectors; ++v) {
        sums[r][v] = hn::Zero(kFloats);
        __builtin_prefetch(out[row + r] + v * kLanes);
      }
    }
    const float* a = first + row * down;
#pragma GCC unroll 2
    for (size_t k = 0; k < panel.rows; ++k, a += across) {
      const Tile<kVectors> line(panel[k]);
#pragma GCC unroll 8
      for (size_t r = 0; r < kRows; ++r) {
        for (size_t v = 0; v < kVectors; ++v)
          sums[r][v] = hn::MulAdd(splat(a[r * down]), line.parts[v], sums[r][v]);
      }
    }
#pragma GCC unroll 8
    for (size_t r = 0; r < kRows; ++r) {
#pragma GCC unroll 4
      for (size_t v = 0; v < kVectors; ++v) {
        float* to = out[row + r] + v * kLanes;
        const Vector sum = splat(scale) * sums[r][v];
        store(keep == 0 ? sum : hn::MulAdd(splat(keep), load(to), sum), to);
      }
    }
  }
  if constexpr (kRows > 1) {
    if (row < out.rows) multiply_rows<std::bit_floor(kRows - 1), kVectors>(product, row);
  }
}

// Parting the even lanes from the odd ones, once for each halving of a vector, transposes a square.
HWY_INLINE void transpose_square(ConstView from, float* to, size_t stride) {
  Vector rows[kLanes];
#pragma GCC unroll 16
  for (size_t r = 0; r < kLanes; ++r) rows[r] = r < from.rows ? load(from[r]) : hn::Zero(kFloats);
#pragma GCC unroll 4
  for (size_t lanes = kLanes; lanes > 1; lanes /= 2) {
    Vector parted[kLanes];
#pragma GCC unroll 8
    for (size_t r = 0; r < kLanes / 2; ++r) {
      parted[r] = even_lanes(rows[2 * r], rows[2 * r + 1]);
      parted[kLanes / 2 + r] = odd_lanes(rows[2 * r], rows[2 * r + 1]);
    }
#pragma GCC unroll 16
    for (size_t r = 0; r < kLanes; ++r) rows[r] = parted[r];
  }
#pragma GCC unroll 16
  for (size_t r = 0; r < kLanes; ++r) store(rows[r], to + r * stride);
}

// The part of `b` that starts at (first, col), copied to `spare` if that is needed or worth it.
template <size_t kVectors>
HWY_INLINE ConstView panel_of(const Operand& b, size_t first, size_t col, size_t uses, View spare) {
  const ConstView values = b.values;
  if (b.flipped) {
    for (size_t c = 0; c < spare.cols; c += kLanes) {
      for (size_t k = 0; k < spare.rows; k += kLanes) {
        transpose_square(
            {values[col + c] + first + k, values.rows - col - c, kLanes, values.stride},
            spare[k] + c, spare.stride);
      }
    }
    return spare;
  }
  const ConstView part{values[first] + col, spare.rows, spare.cols, values.stride};
  if (uses < 24 || values.stride <= 128) return part;
  for (size_t k = 0; k < part.rows; ++k) Tile<kVectors>(part[k]).store_to(spare[k]);
  return spare;
}

void multiply_thin(const Operand& a, const Operand& b, View out, float scale, float keep) {
  alignas(64) std::array<float, kPanelDepth * kWidestPanel * kLanes> spare;
  const size_t inner = a.flipped ? a.values.rows : a.values.cols;
  const size_t down = a.flipped ? 1 : a.values.stride;
  const size_t across = a.flipped ? a.values.stride : 1;
  const size_t most = padded(divide_up(inner, divide_up(inner, kPanelDepth)));
  for (size_t first = 0; first < inner; first += most, keep = 1) {
    for_each_tile(out.cols, kWidestPanel, [&]<size_t kVectors>(size_t col) HWY_ATTR {
      if constexpr (kVectors <= kWidestPanel) {
        constexpr size_t kCols = kVectors * kLanes;
        const ConstView panel = panel_of<kVectors>(
            b, first, col, out.rows, {spare.data(), std::min(most, inner - first), kCols, kCols});
        multiply_rows<std::min<size_t>(8, kSums / kVectors), kVectors>(
            {a.values.data + first * across,
             down,
             across,
             panel,
             {out.data + col, out.rows, kCols, out.stride},
             scale,
             keep},
            0);
      }
    });
  }
}

}  // namespace helmholtz::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace helmholtz {

HWY_EXPORT(multiply_thin);

void multiply_thin(Operand a, Operand b, View out, float scale, float keep) {
  HWY_DYNAMIC_DISPATCH(multiply_thin)(a, b, out, scale, keep);
}

}  // namespace helmholtz
#endif
