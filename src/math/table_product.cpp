#include "math/table_product.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "math/table_product.cpp"
#include <hwy/foreach_target.h>  // must come before any other header of Highway

#include "math/sums-inl.h"

HWY_BEFORE_NAMESPACE();
namespace helmholtz::HWY_NAMESPACE {

using Integers = hn::Vec<decltype(kIntegers)>;

constexpr size_t kSpanDepth = 256;  // rows of the matrix that share their steps
constexpr size_t kSpanRows = 256;   // of the states, which share the tables
constexpr size_t kTables = 8;       // at a time, so that they stay in the first cache
constexpr size_t kWidestEntry = kLanes == kLine ? 2 : 4;  // vectors
constexpr size_t kTableSize = 16 * kLanes;                // for one vector of columns
constexpr float kCoarsestStep = 0x1p-8F;

// Turns a tile's columns into whole numbers of their steps, and sums of those back into floats. A
// row of the tile becomes `kVectors` vectors, in each lane of which lie `kShare` columns. Two are
// packed as low + 65536 * high, so a negative low half borrows from the high one, and `unpack` pays
// that back.
template <size_t kVectors, size_t kShare>
struct Rounding {
  static constexpr size_t kColumns = kVectors * kShare;
  static constexpr float kSteps = kShare == 1 ? 0x1p30F : 0x1p15F - kSpanDepth;
  size_t last;  // the tile's last vector of floats, which is read again in place of one past it
  Vector steps[kColumns];
  Vector scales[kColumns];

  HWY_INLINE size_t offset(size_t v) const { return (v + 1 < kColumns ? v : last) * kLanes; }

  HWY_INLINE explicit Rounding(ConstView tile) : last(divide_up(tile.cols, kLanes) - 1) {
    Vector sums[kColumns];
    Vector sizes[kColumns];
    for (size_t v = 0; v < kColumns; ++v) sums[v] = sizes[v] = splat(1e-25F);
    for (size_t r = 0; r < tile.rows; ++r) {
      for (size_t v = 0; v < kColumns; ++v) {
        const Vector value = load(tile[r] + offset(v));
        sums[v] = sums[v] + value;
        sizes[v] = sizes[v] + hn::Abs(value);
      }
    }
    for (size_t v = 0; v < kColumns; ++v) {
      steps[v] = (sizes[v] + hn::Abs(sums[v])) * splat(0.5F / kSteps);
      scales[v] = splat(1) / steps[v];
    }
  }

  HWY_INLINE bool is_fine_enough() const {
    const Vector coarsest = splat(kShare == 1 ? kCoarsestStep * 0x1p-15F : kCoarsestStep);
    bool fine = true;
    for (const Vector& step : steps) fine = fine && hn::AllTrue(kFloats, step < coarsest);
    return fine;
  }

  HWY_INLINE Integers pack(const float* row, size_t v) const {
    if constexpr (kShare == 1) return hn::NearestInt(load(row + offset(v)) * scales[v]);
    const auto rounded = [&](size_t column) HWY_ATTR {
      return round_into_low_bits(load(row + offset(column)), scales[column]);
    };
    return rounded(2 * v) - hn::BitCast(kIntegers, splat(kRounder)) +
           hn::ShiftLeft<16>(rounded(2 * v + 1));
  }

  // out = start + sums
  HWY_INLINE void unpack(const Tile<kVectors, int32_t>& sums, const float* start,
                         float* out) const {
    for (size_t v = 0; v < kColumns; ++v) {
      if (v + 1 == kColumns && v > last) break;
      Integers sum = sums.parts[v / kShare];
      if constexpr (kShare == 2)
        sum = hn::ShiftRight<16>(v % 2 == 0 ? hn::ShiftLeft<16>(sum)
                                            : sum + hn::Set(kIntegers, 1 << 15));
      store(hn::MulAdd(hn::ConvertTo(kFloats, sum), steps[v], load(start + v * kLanes)),
            out + v * kLanes);
    }
  }
};

// The sums of every subset of the first four rows, some of which may not exist.
template <size_t kVectors, size_t kShare>
HWY_INLINE void fill_table(ConstView rows, const Rounding<kVectors, kShare>& rounding,
                           int32_t* table) {
#pragma GCC unroll 8
  for (size_t v = 0; v < kVectors; ++v) {
    Integers sums[16] = {hn::Zero(kIntegers)};
#pragma GCC unroll 4
    for (size_t bit = 0; bit < 4; ++bit) {
      const Integers row = bit < rows.rows ? rounding.pack(rows[bit], v) : sums[0];
      for (size_t i = 0; i < size_t{1} << bit; ++i) sums[(size_t{1} << bit) + i] = sums[i] + row;
    }
    for (size_t i = 1; i < 16; ++i)
      hn::Store(sums[i], kIntegers, table + v * kTableSize + i * kLanes);
  }
}

// A tile of columns, over one span of the matrix and one of the states.
template <size_t kVectors, size_t kShare>
HWY_NOINLINE bool multiply_tile(ConstBits states, ConstView tile, ConstView start, View out) {
  constexpr size_t kEntry = kVectors * kLanes;
  using Sums = Tile<kVectors, int32_t>;
  const Rounding<kVectors, kShare> rounding(tile);
  if (!rounding.is_fine_enough()) return false;
  alignas(64) std::array<int32_t, kTables * kVectors * kTableSize> tables;
  alignas(64) std::array<int32_t, kSpanRows * kEntry> partial;
  for (size_t t = 0; t < kTables * kVectors; ++t)
    hn::Store(hn::Zero(kIntegers), kIntegers, &tables[t * kTableSize]);
  const size_t rows = out.rows;
  for (size_t inner = 0; inner < tile.rows; inner += 4 * kTables) {
    const size_t count = std::min(kTables, divide_up(tile.rows - inner, 4));
    for (size_t t = 0; t < count; ++t)
      fill_table(tile.slice(inner + 4 * t, tile.rows - inner - 4 * t), rounding,
                 &tables[t * kVectors * kTableSize]);
    const auto* nibbles = reinterpret_cast<const uint8_t*>(states.data) + inner / 8;
    const size_t nibbles_stride = states.stride * sizeof(Word);
    const auto add_entries = [&](Sums sums, size_t r, size_t used) HWY_ATTR {
      uint32_t bits = 0;
      std::memcpy(&bits, nibbles + r * nibbles_stride, sizeof bits);
      // In bytes, so that a shift and a mask give an entry's address.
      const uint64_t places = uint64_t{bits} * sizeof(Integers);
#pragma GCC unroll 8
      for (size_t t = 0; t < kTables; ++t) {
        if (t == used) break;
        const auto* entry =
            reinterpret_cast<const int32_t*>(reinterpret_cast<const char*>(tables.data()) +
                                             ((places >> (4 * t)) & (15 * sizeof(Integers))));
        for (size_t v = 0; v < kVectors; ++v)
          sums.parts[v] =
              sums.parts[v] + hn::Load(kIntegers, entry + (t * kVectors + v) * kTableSize);
      }
      return sums;
    };
    if (inner + 4 * kTables >= tile.rows) {
      for (size_t r = 0; r < rows; ++r)
        rounding.unpack(add_entries(inner == 0 ? Sums() : Sums(&partial[r * kEntry]), r, count),
                        start[r], out[r]);
    } else if (inner == 0) {
      for (size_t r = 0; r < rows; ++r)
        add_entries(Sums(), r, kTables).store_to(&partial[r * kEntry]);
    } else {
      for (size_t r = 0; r < rows; ++r)
        add_entries(Sums(&partial[r * kEntry]), r, kTables).store_to(&partial[r * kEntry]);
    }
  }
  return true;
}

template <size_t kShare>
HWY_INLINE bool multiply_spans(ConstBits states, ConstView matrix, const float* bias, View out) {
  bool fine = true;
  const size_t most_rows = divide_up(out.rows, divide_up(out.rows, kSpanRows));
  for_each_tile(
      divide_up(out.cols, kShare), kWidestEntry, [&]<size_t kVectors>(size_t lane) HWY_ATTR {
        const size_t col = lane * kShare;
        const size_t cols = std::min(out.cols - col, kVectors * kShare * kLanes);
        for (size_t inner = 0; inner < matrix.rows; inner += kSpanDepth) {
          const ConstView tile =
              matrix.slice(inner, std::min(kSpanDepth, matrix.rows - inner)).columns(col, cols);
          for (size_t first = 0; first < out.rows && fine; first += most_rows) {
            const View part =
                out.slice(first, std::min(most_rows, out.rows - first)).columns(col, cols);
            if constexpr (kVectors <= kWidestEntry) {
              fine = multiply_tile<kVectors, kShare>(
                  states.slice(first, part.rows).columns(inner, tile.rows), tile,
                  inner == 0 ? repeated_row(bias + col, part.rows, cols) : ConstView(part), part);
            }
          }
        }
      });
  return fine;
}

bool multiply_by_tables(ConstBits states, ConstView matrix, const float* bias, View out,
                        Precision precision) {
  // Plain C++ stays in full precision, as a reference for the instruction sets.
  const bool would_gain = kLanes > 1 && out.cols > kLine && matrix.rows * matrix.cols >= 1024;
  return precision == Precision::half && would_gain ? multiply_spans<2>(states, matrix, bias, out)
                                                    : multiply_spans<1>(states, matrix, bias, out);
}

}  // namespace helmholtz::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace helmholtz {

HWY_EXPORT(multiply_by_tables);

bool multiply_by_tables(ConstBits states, ConstView matrix, const float* bias, View out,
                        Precision precision) {
  return HWY_DYNAMIC_DISPATCH(multiply_by_tables)(states, matrix, bias, out, precision);
}

}  // namespace helmholtz
#endif
