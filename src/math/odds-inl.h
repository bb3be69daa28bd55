// A vector of stochastic binary units. Highway includes this once for each instruction set.
#if defined(HELMHOLTZ_MATH_ODDS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef HELMHOLTZ_MATH_ODDS_INL_H
#undef HELMHOLTZ_MATH_ODDS_INL_H
#else
#define HELMHOLTZ_MATH_ODDS_INL_H
#endif

#include "math/simd.h"

HWY_BEFORE_NAMESPACE();
namespace helmholtz::HWY_NAMESPACE {

// Throughout, `odds` is exp(-|logit|): the odds on a unit's less likely state.

HWY_INLINE Mask likelier_state(Vector logit) { return logit > hn::Zero(kFloats); }

HWY_INLINE Mask draws_less_likely(Vector odds, Vector uniform) {
  return hn::MulAdd(uniform, odds, uniform) < odds;
}

// weight * (state - probability). It is exact also for a saturated unit, where 1 - probability
// would round to zero.
HWY_INLINE Vector error(Vector logit, Vector odds, Mask state, Vector weight) {
  const Mask surprising = hn::Xor(state, likelier_state(logit));
  const Vector size = hn::IfThenElse(surprising, weight, weight * odds) * inverse(splat(1) + odds);
  return hn::IfThenElse(state, size, hn::Neg(size));
}

}  // namespace helmholtz::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
