// Products of binary states with weights, as sums of the rows whose unit is on. Highway includes
// this once for each instruction set.
#if defined(HELMHOLTZ_MATH_SUMS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef HELMHOLTZ_MATH_SUMS_INL_H
#undef HELMHOLTZ_MATH_SUMS_INL_H
#else
#define HELMHOLTZ_MATH_SUMS_INL_H
#endif

#include "math/simd.h"

HWY_BEFORE_NAMESPACE();
namespace helmholtz::HWY_NAMESPACE {

constexpr size_t kWidestTile = 8;  // vectors

// For each byte, the positions of its ones.
alignas(64) constexpr auto kPositions = [] {
  std::array<std::array<uint8_t, 8>, 256> table{};
  for (size_t byte = 0; byte < table.size(); ++byte) {
    size_t count = 0;
    for (uint8_t bit = 0; bit < 8; ++bit) {
      if ((byte >> bit) % 2 == 1) table[byte][count++] = bit;
    }
  }
  return table;
}();

// Writes the columns that are on, and returns the end. It may scribble on 8 entries past that.
HWY_INLINE uint32_t* list_ones(const Word* row, size_t cols, uint32_t* out) {
  constexpr hn::CappedTag<uint32_t, 8> kIndices;
  constexpr hn::Rebind<uint8_t, decltype(kIndices)> kBytes;
  const auto* bytes = reinterpret_cast<const uint8_t*>(row);
  auto first = hn::Zero(kIndices);
  for (size_t b = 0; b < divide_up(cols, 8); ++b) {
    const uint8_t byte = bytes[b];
    for (size_t i = 0; i < 8; i += hn::MaxLanes(kIndices)) {
      const auto positions = hn::PromoteTo(kIndices, hn::LoadU(kBytes, &kPositions[byte][i]));
      hn::StoreU(positions + first, kIndices, out + i);
    }
    out += hwy::PopCount(byte);
    first = first + hn::Set(kIndices, 8);
  }
  return out;
}

// Cuts `cols` columns into the fewest tiles of at most `widest` vectors, all of nearly one width,
// and calls `visit.operator()<vectors>(first_column)` for each.
template <class Visit>
HWY_INLINE void for_each_tile(size_t cols, size_t widest, const Visit& visit) {
  size_t left = divide_up(cols, kLanes);
  size_t tiles = divide_up(left, widest);
  for (size_t col = 0; left > 0; --tiles) {
    const size_t vectors = tiles == 1 ? left : divide_up(uint32_t(left), uint32_t(tiles));
    switch (vectors) {
      case 1:
        visit.template operator()<1>(col);
        break;
      case 2:
        visit.template operator()<2>(col);
        break;
      case 3:
        visit.template operator()<3>(col);
        break;
      case 4:
        visit.template operator()<4>(col);
        break;
      case 5:
        visit.template operator()<5>(col);
        break;
      case 6:
        visit.template operator()<6>(col);
        break;
      case 7:
        visit.template operator()<7>(col);
        break;
      default:
        visit.template operator()<kWidestTile>(col);
    }
    col += vectors * kLanes;
    left -= vectors;
  }
}

// A few adjacent vectors of one row, held in registers.
template <size_t kVectors, class T = float>
struct Tile {
  static constexpr hn::Rebind<T, FloatTag> kTag{};
  hn::Vec<hn::Rebind<T, FloatTag>> parts[kVectors];

  HWY_INLINE Tile() {
    for (auto& part : parts) part = hn::Zero(kTag);
  }
  HWY_INLINE explicit Tile(const T* from) {
    for (size_t v = 0; v < kVectors; ++v) parts[v] = hn::Load(kTag, from + v * kLanes);
  }
  HWY_INLINE void store_to(T* to) const {
    for (size_t v = 0; v < kVectors; ++v) hn::Store(parts[v], kTag, to + v * kLanes);
  }
  HWY_INLINE void add(const T* row) {
    for (size_t v = 0; v < kVectors; ++v) parts[v] = parts[v] + hn::Load(kTag, row + v * kLanes);
  }
  HWY_INLINE void subtract(const T* row) {
    for (size_t v = 0; v < kVectors; ++v) parts[v] = parts[v] - hn::Load(kTag, row + v * kLanes);
  }
  HWY_INLINE void add_to(T* row) const {
    for (size_t v = 0; v < kVectors; ++v)
      hn::Store(parts[v] + hn::Load(kTag, row + v * kLanes), kTag, row + v * kLanes);
  }

  HWY_INLINE void add_rows(const T* matrix, size_t stride, const uint32_t* next,
                           const uint32_t* end) {
    // A narrow tile adds rows in pairs first, or it would wait on the latency of its own sums.
    if constexpr (kVectors <= 4) {
      for (; next + 2 <= end; next += 2) {
        Tile pair(matrix + next[0] * stride);
        pair.add(matrix + next[1] * stride);
        for (size_t v = 0; v < kVectors; ++v) parts[v] = parts[v] + pair.parts[v];
      }
    }
    for (; next < end; ++next) add(matrix + *next * stride);
  }
};

// Columns are taken a tile at a time, since single lines of many rows defeat the prefetcher.
template <size_t kVectors>
HWY_INLINE Tile<kVectors> squares_of_columns(ConstView values, size_t col) {
  Tile<kVectors> sums(values[0] + col);
  for (Vector& sum : sums.parts) sum = sum * sum;
  for (size_t r = 1; r < values.rows; ++r) {
    const Tile<kVectors> row(values[r] + col);
    for (size_t v = 0; v < kVectors; ++v)
      sums.parts[v] = hn::MulAdd(row.parts[v], row.parts[v], sums.parts[v]);
  }
  return sums;
}

}  // namespace helmholtz::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
