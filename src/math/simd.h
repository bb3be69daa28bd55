// Vector helpers shared by the kernel files. Highway includes this once for each instruction set.
#if defined(HELMHOLTZ_MATH_SIMD_H) == defined(HWY_TARGET_TOGGLE)
#ifdef HELMHOLTZ_MATH_SIMD_H
#undef HELMHOLTZ_MATH_SIMD_H
#else
#define HELMHOLTZ_MATH_SIMD_H
#endif

#include <hwy/highway.h>

#include <array>
#include <cstring>

#include "core/bits.h"

HWY_BEFORE_NAMESPACE();
namespace helmholtz::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using FloatTag = hn::CappedTag<float, kLine>;
using Vector = hn::Vec<FloatTag>;
using Mask = hn::Mask<FloatTag>;
constexpr FloatTag kFloats;
constexpr hn::RebindToUnsigned<FloatTag> kWords;
constexpr hn::RebindToSigned<FloatTag> kIntegers;
constexpr size_t kLanes = hn::MaxLanes(kFloats);

HWY_INLINE Vector splat(float value) { return hn::Set(kFloats, value); }
HWY_INLINE Vector load(const float* from) { return hn::Load(kFloats, from); }
HWY_INLINE void store(Vector value, float* to) { hn::Store(value, kFloats, to); }
HWY_INLINE float sum_of_lanes(Vector value) { return hn::GetLane(hn::SumOfLanes(kFloats, value)); }

// The states of the vector of units that starts at `col`.
HWY_INLINE Mask load_states(const Word* row, size_t col) {
  const auto* bytes = reinterpret_cast<const uint8_t*>(row) + col / 8;
  std::array<uint8_t, 8> copy{};
  std::memcpy(copy.data(), bytes, divide_up(kLanes, 8));
  if constexpr (kLanes < 8) copy[0] >>= col % 8;
  return hn::LoadMaskBits(kFloats, copy.data());
}

// Bit i of the result is lane i.
HWY_INLINE Word to_word(Mask states) {
  std::array<uint8_t, 8> bytes{};
  hn::StoreMaskBits(kFloats, states, bytes.data());
  uint16_t bits = 0;  // a wider load than the store would stall
  std::memcpy(&bits, bytes.data(), divide_up(kLanes, 8));
  return bits;
}

// The word of states that is being filled, once the vector of units at `col` is in it.
HWY_INLINE Word with_states(Word word, size_t col, Mask states) {
  return (col % kWordBits == 0 ? 0 : word) | to_word(states) << (col % kWordBits);
}

// The opposite of `load_states`, for a row that is written from its start.
HWY_INLINE void store_states(Mask states, Word* row, size_t col) {
  auto* bytes = reinterpret_cast<uint8_t*>(row) + col / 8;
  Word bits = to_word(states);
  if constexpr (kLanes < 8) bits = col % 8 == 0 ? bits : *bytes | bits << (col % 8);
  std::memcpy(bytes, &bits, divide_up(kLanes, 8));
}

// The even lanes of `low` and then of `high`, and likewise the odd ones.
#if HWY_TARGET == HWY_SCALAR
HWY_INLINE Vector even_lanes(Vector low, Vector /*high*/) { return low; }
HWY_INLINE Vector odd_lanes(Vector /*low*/, Vector high) { return high; }
#else
HWY_INLINE Vector even_lanes(Vector low, Vector high) { return hn::ConcatEven(kFloats, high, low); }
HWY_INLINE Vector odd_lanes(Vector low, Vector high) { return hn::ConcatOdd(kFloats, high, low); }
#endif

// Lane i of the result has all the lanes of vector i, combined. It uses up the `vectors`, of which
// there are as many as lanes.
template <class Combine>
HWY_INLINE Vector fold_lanes(Vector* vectors, const Combine& combine) {
#pragma GCC unroll 4
  for (size_t left = kLanes / 2; left > 0; left /= 2) {
#pragma GCC unroll 8
    for (size_t i = 0; i < left; ++i)
      vectors[i] = combine(even_lanes(vectors[2 * i], vectors[2 * i + 1]),
                           odd_lanes(vectors[2 * i], vectors[2 * i + 1]));
  }
  return vectors[0];
}

// Adding it to a small number leaves the nearest integer in the low bits.
constexpr float kRounder = 0x1.8p23F;
HWY_INLINE auto round_into_low_bits(Vector value, Vector scale) {
  return hn::BitCast(kIntegers, hn::MulAdd(value, scale, splat(kRounder)));
}

// One step of Newton's method on the processor's estimate is quicker than a division.
HWY_INLINE Vector inverse_root(Vector x) {
  const Vector guess = hn::ApproximateReciprocalSqrt(x);
  return guess * hn::NegMulAdd(splat(0.5F) * x * guess, guess, splat(1.5F));
}
HWY_INLINE Vector inverse(Vector x) {
  const Vector guess = hn::ApproximateReciprocal(x);
  return guess * hn::NegMulAdd(x, guess, splat(2));
}

// exp(-|x|) to a relative error of 3e-7, but never under 1e-30: products of it stay normal. Each
// stage waits for the last, so several vectors go through them side by side.
template <size_t kCount>
HWY_INLINE void exps_of_minus_abs(const Vector* x, Vector* exps) {
  constexpr float kLog2E = 1.44269504F;
  Vector rounded[kCount];
  Vector fraction[kCount];
  for (size_t v = 0; v < kCount; ++v) {
    const Vector size = hn::Min(hn::Abs(x[v]), splat(69));
    rounded[v] = hn::NegMulAdd(size, splat(kLog2E), splat(kRounder));
    fraction[v] = hn::NegMulAdd(size, splat(kLog2E), splat(kRounder) - rounded[v]);
    exps[v] = splat(1.32647272e-3F);
  }
  // 2^fraction on [-1/2, 1/2]
#pragma GCC unroll 5
  for (const float term : {9.67151264e-3F, 5.55073374e-2F, 2.40222421e-1F, 6.93146978e-1F, 1.0F}) {
    for (size_t v = 0; v < kCount; ++v) exps[v] = hn::MulAdd(exps[v], fraction[v], splat(term));
  }
  for (size_t v = 0; v < kCount; ++v) {
    const auto exponent = hn::ShiftLeft<23>(hn::BitCast(kWords, rounded[v]));
    exps[v] = hn::BitCast(kFloats, hn::BitCast(kWords, exps[v]) + exponent);
  }
}

HWY_INLINE Vector exp_of_minus_abs(Vector x) {
  Vector result;
  exps_of_minus_abs<1>(&x, &result);
  return result;
}

}  // namespace helmholtz::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
