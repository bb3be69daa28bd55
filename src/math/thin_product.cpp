#include "math/thin_product.h"

#include "core/assert.h"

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
  std::span<const float> coming;  // the next panel, to be fetched meanwhile
  const float* row_steps;         // of pairs
  const float* column_steps;
};

// How two entries are multiplied. The two ways for pairs give the same bits.
enum class Terms { floats, pairs, pairs_by_vnni };
constexpr bool kHasPairs = HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2;

template <Terms kTerms>
HWY_INLINE Vector add_term(Vector a, Vector b, Vector sum) {
#if HWY_TARGET == HWY_AVX3
  // Highway has this instruction only in a target that needs several others.
  if constexpr (kTerms == Terms::pairs_by_vnni) {
    asm("vpdpwssd %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
    return sum;
  }
#endif
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
  if constexpr (kTerms == Terms::pairs) {
    constexpr hn::Repartition<int16_t, FloatTag> kHalves;
    auto unused = hn::Zero(kIntegers);
    return hn::BitCast(kFloats, hn::ReorderWidenMulAccumulate(kIntegers, hn::BitCast(kHalves, a),
                                                              hn::BitCast(kHalves, b),
                                                              hn::BitCast(kIntegers, sum), unused));
  }
#endif
  HELMHOLTZ_ASSERT(kTerms == Terms::floats);
  return hn::MulAdd(a, b, sum);
}

// Takes `kRows` rows at a time from `row` on, and what is left in smaller numbers.
template <size_t kRows, size_t kVectors, Terms kTerms>
HWY_NOINLINE void multiply_rows(const PanelProduct& product, size_t row) {
  auto [first, down, across, panel, out, scale, keep, coming, row_steps, column_steps] = product;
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
    const float* ahead = coming.size() >= panel.rows * kLine ? coming.data() : panel.data;
    coming = coming.subspan(std::min(coming.size(), panel.rows * kLine));
#pragma GCC unroll 2
    for (size_t k = 0; k < panel.rows; ++k, a += across) {
      __builtin_prefetch(ahead + k * kLine, 0, 2);
      const Tile<kVectors> line(panel[k]);
#pragma GCC unroll 8
      for (size_t r = 0; r < kRows; ++r) {
        for (size_t v = 0; v < kVectors; ++v)
          sums[r][v] = add_term<kTerms>(splat(a[r * down]), line.parts[v], sums[r][v]);
      }
    }
#pragma GCC unroll 8
    for (size_t r = 0; r < kRows; ++r) {
#pragma GCC unroll 4
      for (size_t v = 0; v < kVectors; ++v) {
        float* to = out[row + r] + v * kLanes;
        const Vector sum = kTerms == Terms::floats
                               ? splat(scale) * sums[r][v]
                               : splat(scale * row_steps[row + r]) *
                                     load(column_steps + v * kLanes) *
                                     hn::ConvertTo(kFloats, hn::BitCast(kIntegers, sums[r][v]));
        store(keep == 0 ? sum : hn::MulAdd(splat(keep), load(to), sum), to);
      }
    }
  }
  if constexpr (kRows > 1) {
    if (row < out.rows) multiply_rows<std::bit_floor(kRows - 1), kVectors, kTerms>(product, row);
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

// Where a panel lies in the second factor, and among its packed panels.
struct Place {
  size_t first;
  size_t depth;
  size_t col;
  size_t offset;
};

template <class Visit>
HWY_INLINE void for_each_panel(const Operand& b, const Visit& visit) {
  const size_t inner = b.rows();
  const size_t most = padded(divide_up(inner, divide_up(inner, kPanelDepth)));
  for (size_t first = 0; first < inner; first += most) {
    const size_t depth = std::min(most, inner - first);
    for_each_tile(b.cols(), kWidestPanel, [&]<size_t kVectors>(size_t col) HWY_ATTR {
      const Place place{first, depth, col, first * padded(b.cols()) + padded(depth) * col};
      if constexpr (kVectors <= kWidestPanel) visit.template operator()<kVectors>(place);
    });
  }
}

template <size_t kVectors>
HWY_INLINE void pack_panel(const Operand& b, const Place& place, float* panel) {
  constexpr size_t kCols = kVectors * kLanes;
  const ConstView values = b.values;
  for (size_t k = 0; k < place.depth && !b.flipped; ++k)
    Tile<kVectors>(values[place.first + k] + place.col).store_to(panel + k * kCols);
  for (size_t c = 0; c < kCols && b.flipped; c += kLanes) {
    const size_t row = place.col + c;
    for (size_t k = 0; k < place.depth; k += kLanes) {
      transpose_square({values[row] + place.first + k, values.rows - row, kLanes, values.stride},
                       panel + k * kCols + c, kCols);
    }
  }
}

void pack_panels(const Operand& b, float* panels) {
  for_each_panel(b, [&]<size_t kVectors>(const Place& place)
                        HWY_ATTR { pack_panel<kVectors>(b, place, panels + place.offset); });
}

template <Terms kTerms>
HWY_INLINE void multiply_panels(const PairedFactor& first, const PairedFactor& second, View out,
                                float scale, float keep) {
  const Operand& a = first.pairs;
  const Operand& b = second.pairs;
  alignas(64) std::array<float, kPanelDepth * kWidestPanel * kLanes> spare;
  const size_t down = a.flipped ? 1 : a.values.stride;
  const size_t across = a.flipped ? a.values.stride : 1;
  // Long rows lie far apart, which is worth a copy if enough rows of `a` meet them.
  const bool packs = b.flipped || (out.rows >= 24 && b.values.stride > 128);
  for_each_panel(b, [&]<size_t kVectors>(const Place& place) HWY_ATTR {
    constexpr size_t kCols = kVectors * kLanes;
    ConstView panel{spare.data(), place.depth, kCols, kCols};
    std::span<const float> coming;
    if (!b.panels.empty()) {
      panel.data = &b.panels[place.offset];
      coming = b.panels.subspan(place.offset + padded(place.depth) * kCols);
      coming = coming.first(std::min(coming.size(), 3 * spare.size() / 2));
    } else if (packs) {
      pack_panel<kVectors>(b, place, spare.data());
    } else {
      panel = {b.values[place.first] + place.col, place.depth, kCols, b.values.stride};
    }
    const View columns{out.data + place.col, out.rows, kCols, out.stride};
    // Without VNNI a product needs a register of its own.
    constexpr size_t kRows =
        std::min<size_t>(8, (kSums - (kTerms == Terms::pairs ? 1 : 0)) / kVectors);
    multiply_rows<kRows, kVectors, kTerms>(
        {a.values.data + place.first * across, down, across, panel, columns, scale,
         place.first == 0 ? keep : 1, coming, first.steps,
         kTerms == Terms::floats ? nullptr : second.steps + place.col},
        0);
  });
}

void multiply_thin(const Operand& a, const Operand& b, View out, float scale, float keep) {
  multiply_panels<Terms::floats>({a}, {b}, out, scale, keep);
}

bool can_multiply_pairs() { return kHasPairs; }

void multiply_pairs(const PairedFactor& a, const PairedFactor& b, View out, float scale,
                    float keep) {
#if HWY_TARGET == HWY_AVX3
  if (__builtin_cpu_supports("avx512vnni"))
    return multiply_panels<Terms::pairs_by_vnni>(a, b, out, scale, keep);
#endif
  multiply_panels<Terms::pairs>(a, b, out, scale, keep);
}

}  // namespace helmholtz::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace helmholtz {

HWY_EXPORT(multiply_thin);
HWY_EXPORT(pack_panels);
HWY_EXPORT(can_multiply_pairs);
HWY_EXPORT(multiply_pairs);

bool can_multiply_pairs() { return HWY_DYNAMIC_DISPATCH(can_multiply_pairs)(); }

void multiply_pairs(const PairedFactor& a, const PairedFactor& b, View out, float scale,
                    float keep) {
  HWY_DYNAMIC_DISPATCH(multiply_pairs)(a, b, out, scale, keep);
}

Floats pack_panels(Operand b) {
  Floats panels(padded(b.rows()) * padded(b.cols()));
  HWY_DYNAMIC_DISPATCH(pack_panels)(b, panels.data());
  return panels;
}

void multiply_thin(Operand a, Operand b, View out, float scale, float keep) {
  HWY_DYNAMIC_DISPATCH(multiply_thin)(a, b, out, scale, keep);
}

}  // namespace helmholtz
#endif
