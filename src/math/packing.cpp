#include "math/packing.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "math/packing.cpp"
#include <hwy/foreach_target.h>  // must come before any other header of Highway

#include "math/simd.h"

HWY_BEFORE_NAMESPACE();
namespace helmholtz::HWY_NAMESPACE {

void pack_at_most(std::span<const float> values, float bound, Word* bits) {
  for (size_t first = 0; first < values.size(); first += kWordBits) {
    Word word = 0;
    for (size_t c = first; c < std::min(values.size(), first + kWordBits); c += kLanes) {
      word |= to_word(load(&values[c]) <= splat(bound)) << (c - first);
    }
    bits[first / kWordBits] = word & low_bits(values.size() - first);
  }
}

bool pack_binary(std::span<const float> values, Word* bits) {
  Mask binary = hn::FirstN(kFloats, kLanes);
  const size_t whole = values.size() / kLanes * kLanes;
  Word word = 0;
  for (size_t c = 0; c < whole; c += kLanes) {
    const Vector value = hn::LoadU(kFloats, &values[c]);
    const Mask on = value == splat(1);
    binary = hn::And(binary, hn::Or(on, value == hn::Zero(kFloats)));
    bits[c / kWordBits] = word = with_states(word, c, on);
  }
  if (whole < values.size() && whole % kWordBits == 0) bits[whole / kWordBits] = 0;
  for (size_t c = whole; c < values.size(); ++c) {
    if (values[c] != 0 && values[c] != 1) return false;
    set_bit(bits, c, values[c] == 1);
  }
  return hn::AllTrue(kFloats, binary);
}

}  // namespace helmholtz::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace helmholtz {

HWY_EXPORT(pack_at_most);
HWY_EXPORT(pack_binary);

void pack_at_most(std::span<const float> values, float bound, Word* bits) {
  HWY_DYNAMIC_DISPATCH(pack_at_most)(values, bound, bits);
}
bool pack_binary(std::span<const float> values, Word* bits) {
  return HWY_DYNAMIC_DISPATCH(pack_binary)(values, bits);
}

}  // namespace helmholtz
#endif
