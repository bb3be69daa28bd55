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

// The even lanes of `low` and then of `high`, and likewise the odd ones.
#if HWY_TARGET == HWY_SCALAR
HWY_INLINE Vector even_lanes(Vector low, Vector /*high*/) { return low; }
HWY_INLINE Vector odd_lanes(Vector /*low*/, Vector high) { return high; }
#else
HWY_INLINE Vector even_lanes(Vector low, Vector high) { return hn::ConcatEven(kFloats, high, low); }
HWY_INLINE Vector odd_lanes(Vector low, Vector high) { return hn::ConcatOdd(kFloats, high, low); }
#endif

// One step of Newton's method on the processor's estimate is quicker than a division.
HWY_INLINE Vector inverse_root(Vector x) {
  const Vector guess = hn::ApproximateReciprocalSqrt(x);
  return guess * hn::NegMulAdd(splat(0.5F) * x * guess, guess, splat(1.5F));
}
HWY_INLINE Vector inverse(Vector x) {
  const Vector guess = hn::ApproximateReciprocal(x);
  return guess * hn::NegMulAdd(x, guess, splat(2));
}

// exp(-|x|) to a relative error of 3e-7, but never under 1e-30: products of it stay normal.
HWY_INLINE Vector exp_of_minus_abs(Vector x) {
  constexpr float kLog2E = 1.44269504F;
  constexpr float kRounder = 0x1.8p23F;  // adding it leaves the nearest integer in the low bits
  const Vector size = hn::Min(hn::Abs(x), splat(69));
  const Vector rounded = hn::NegMulAdd(size, splat(kLog2E), splat(kRounder));
  const Vector fraction = hn::NegMulAdd(size, splat(kLog2E), splat(kRounder) - rounded);
  Vector power = splat(1.32647272e-3F);  // 2^fraction on [-1/2, 1/2]
  power = hn::MulAdd(power, fraction, splat(9.67151264e-3F));
  power = hn::MulAdd(power, fraction, splat(5.55073374e-2F));
  power = hn::MulAdd(power, fraction, splat(2.40222421e-1F));
  power = hn::MulAdd(power, fraction, splat(6.93146978e-1F));
  power = hn::MulAdd(power, fraction, splat(1));
  const auto exponent = hn::ShiftLeft<23>(hn::BitCast(kWords, rounded));
  return hn::BitCast(kFloats, hn::BitCast(kWords, power) + exponent);
}

}  // namespace helmholtz::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
