#include "math/activity.h"

#include "core/assert.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "math/activity.cpp"
#include <hwy/foreach_target.h>  // must come before any other header of Highway

#include "math/odds-inl.h"
#include "math/sums-inl.h"

HWY_BEFORE_NAMESPACE();
namespace helmholtz::HWY_NAMESPACE {

HWY_INLINE void list_activity(Activity& activity) {
  uint32_t* rows = activity.rows.data();
  activity.count = size_t(list_ones(activity.bits.data(), activity.units, rows) - rows);
}

void list_active_units(Activity& activity) { list_activity(activity); }

template <size_t kVectors>
HWY_INLINE Tile<kVectors> logits_of(const View& layer, const Activity& from, size_t col) {
  Tile<kVectors> logits(layer[layer.rows - 1] + col);
  logits.add_rows(layer.data + col, layer.stride, from.rows.data(), from.rows.data() + from.count);
  return logits;
}

HWY_FLATTEN void draw_activity(const View& layer, const Activity& from, const float* uniforms,
                               Activity& to) {
  Word* bits = to.bits.data();
  Word word = 0;
  for_each_tile(layer.cols, kWidestTile, [&]<size_t kVectors>(size_t col) HWY_ATTR {
    const Tile<kVectors> logits = logits_of<kVectors>(layer, from, col);
    Vector odds[kVectors];
    exps_of_minus_abs<kVectors>(logits.parts, odds);
    for (size_t v = 0; v < kVectors; ++v, col += kLanes) {
      const Mask surprising = draws_less_likely(odds[v], load(uniforms + col));
      word = with_states(word, col, hn::Xor(surprising, likelier_state(logits.parts[v])));
      bits[col / kWordBits] = word;
    }
  });
  to.bits.back() = word & low_bits((layer.cols - 1) % kWordBits + 1);
  list_activity(to);
}

HWY_FLATTEN void apply_delta_rule(const View& layer, const Activity& from, const Activity& target,
                                  float rate) {
  const Word* states = target.bits.data();
  const uint32_t* const rows = from.rows.data();
  const uint32_t* const end = rows + from.count;
  for_each_tile(layer.cols, kWidestTile, [&]<size_t kVectors>(size_t col) HWY_ATTR {
    Tile<kVectors> change = logits_of<kVectors>(layer, from, col);
    Vector odds[kVectors];
    exps_of_minus_abs<kVectors>(change.parts, odds);
    for (size_t v = 0; v < kVectors; ++v) {
      change.parts[v] =
          error(change.parts[v], odds[v], load_states(states, col + v * kLanes), splat(rate));
    }
    Vector& last = change.parts[kVectors - 1];
    const size_t real = std::min(kLanes, layer.cols - col - (kVectors - 1) * kLanes);
    last = hn::IfThenElseZero(hn::FirstN(kFloats, real), last);
    float* const matrix = layer.data + col;
    const size_t stride = layer.stride;
    change.add_to(matrix + (layer.rows - 1) * stride);
    for (const uint32_t* row = rows; row < end; ++row) change.add_to(matrix + *row * stride);
  });
}

}  // namespace helmholtz::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace helmholtz {

HWY_EXPORT(list_active_units);
HWY_EXPORT(draw_activity);
HWY_EXPORT(apply_delta_rule);

void list_active_units(Activity& activity) { HWY_DYNAMIC_DISPATCH(list_active_units)(activity); }
void draw_activity(const View& layer, const Activity& from, const float* uniforms, Activity& to) {
  HELMHOLTZ_ASSERT(layer.rows == from.units + 1 && layer.cols == to.units);
  HWY_DYNAMIC_DISPATCH(draw_activity)(layer, from, uniforms, to);
}
void apply_delta_rule(const View& layer, const Activity& from, const Activity& target, float rate) {
  HELMHOLTZ_ASSERT(layer.rows == from.units + 1 && layer.cols == target.units);
  HWY_DYNAMIC_DISPATCH(apply_delta_rule)(layer, from, target, rate);
}

}  // namespace helmholtz
#endif
