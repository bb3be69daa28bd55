#include "math/units.h"

#include <cmath>
#include <numbers>

#include "core/assert.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "math/units.cpp"
#include <hwy/foreach_target.h>  // must come before any other header of Highway

#include <hwy/contrib/math/math-inl.h>

#include "math/sums-inl.h"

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

// The word of states that is being filled, once the vector of units at `col` is in it.
HWY_INLINE Word with_states(Word word, size_t col, Mask states) {
  return (col % kWordBits == 0 ? 0 : word) | to_word(states) << (col % kWordBits);
}

// Calls `visit(col, logit, odds)` for each vector from `c` to `end`. Past the end both are zero.
template <class Visit>
HWY_INLINE void for_each_odds(const float* logits, size_t c, size_t end, const Visit& visit) {
  constexpr size_t kAtOnce = kLanes == kLine ? 4 : 2;  // as the registers allow
  for (; c + kAtOnce * kLanes <= end; c += kAtOnce * kLanes) {
    const Tile<kAtOnce> tile(logits + c);
    Vector odds[kAtOnce];
    exps_of_minus_abs<kAtOnce>(tile.parts, odds);
#pragma GCC unroll 4
    for (size_t v = 0; v < kAtOnce; ++v) visit(c + v * kLanes, tile.parts[v], odds[v]);
  }
  for (; c < end; c += kLanes) {
    const Mask real = hn::FirstN(kFloats, std::min(kLanes, end - c));
    const Vector logit = hn::IfThenElseZero(real, load(logits + c));
    visit(c, logit, hn::IfThenElseZero(real, exp_of_minus_abs(logit)));
  }
}

// Minus the log-probability of a row is its normaliser, the sum of log(1 + odds), plus the sum of
// |logit| over its surprising units. The normaliser is kept as a product, which cannot overflow
// with up to this many factors.
constexpr size_t kMostFactors = 112;

// In nats, it is the sum over the lanes of sum + log(product).
struct Surprise {
  Vector product;
  Vector sum;

  // Moves the product's powers of two into the sum, which leaves it under 2.
  HWY_INLINE void make_room() {
    const auto bits = hn::BitCast(kIntegers, product);
    const auto twos = hn::ShiftRight<23>(bits) - hn::Set(kIntegers, 127);
    product = hn::BitCast(kFloats, bits - hn::ShiftLeft<23>(twos));
    sum = hn::MulAdd(hn::ConvertTo(kFloats, twos), splat(std::numbers::ln2_v<float>), sum);
  }
};

// `surprising(col, logit, odds)` gives the |logit| of the units that are, and 0 for the others.
template <class Surprising>
HWY_INLINE Surprise surprise_of(std::span<const float> logits, const Surprising& surprising) {
  constexpr size_t kSpan = kMostFactors * kLanes;
  Surprise total{splat(1), hn::Zero(kFloats)};
  for (size_t first = 0; first < logits.size(); first += kSpan) {
    Vector sum = hn::Zero(kFloats);
    for_each_odds(logits.data(), first, std::min(logits.size(), first + kSpan),
                  [&](size_t c, Vector logit, Vector odds) HWY_ATTR {
                    total.product = hn::MulAdd(total.product, odds, total.product);
                    sum = sum + surprising(c, logit, odds);
                  });
    total.sum = total.sum + sum;
    if (logits.size() > kMostFactors) total.make_room();
  }
  return total;
}

// The logarithm and the sum over lanes are slow, so a vector of passes shares them.
HWY_INLINE void conclude_passes(const Surprise* passes, std::span<double> log_probs) {
  if (log_probs.size() <= 3) {
    for (size_t i = 0; i < log_probs.size(); ++i)
      log_probs[i] = -sum_of_lanes(passes[i].sum + hn::Log(kFloats, passes[i].product));
    return;
  }
  Vector products[kLanes];
  Vector sums[kLanes];
  for (size_t i = 0; i < kLanes; ++i) {
    products[i] = passes[i < log_probs.size() ? i : 0].product;
    sums[i] = passes[i < log_probs.size() ? i : 0].sum;
  }
  const Vector product = fold_lanes(products, [](Vector a, Vector b) HWY_ATTR { return a * b; });
  const Vector sum = fold_lanes(sums, [](Vector a, Vector b) HWY_ATTR { return a + b; });
  alignas(64) std::array<float, kLanes> nats;
  store(hn::Neg(sum + hn::Log(kFloats, product)), nats.data());
  std::copy_n(nats.begin(), log_probs.size(), log_probs.begin());
}

// `choose(pass, col, logit, odds)` says which units are surprising. Passes that share their logits
// share the odds and the normaliser.
template <class Choose>
HWY_INLINE void score_passes(ConstView logits, std::span<double> log_probs, const Choose choose) {
  const size_t repeats = log_probs.size() / std::max<size_t>(logits.rows, 1);
  const auto surprising = [=](size_t pass, size_t c, Vector logit, Vector odds) HWY_ATTR {
    return hn::IfThenElseZero(choose(pass, c, logit, odds), hn::Abs(logit));
  };
  for (size_t first = 0; first < log_probs.size(); first += kLanes) {
    const size_t count = std::min(kLanes, log_probs.size() - first);
    Surprise passes[kLanes];
    passes[0] = {splat(1), splat(0)};  // GCC cannot see that it is always written
    for (size_t i = 0; i < count && repeats == 1; ++i) {
      passes[i] = surprise_of(logits.row(first + i),
                              [=](size_t c, Vector logit, Vector odds)
                                  HWY_ATTR { return surprising(first + i, c, logit, odds); });
    }
    for (size_t begin = 0, row = first / repeats; begin < count && repeats > 1; ++row) {
      const size_t end = std::min(count, (row + 1) * repeats - first);
      for (size_t i = begin; i < end; ++i) passes[i].sum = hn::Zero(kFloats);
      const Surprise shared =
          surprise_of(logits.row(row), [&](size_t c, Vector logit, Vector odds) HWY_ATTR {
            for (size_t i = begin; i < end; ++i)
              passes[i].sum = passes[i].sum + surprising(first + i, c, logit, odds);
            return hn::Zero(kFloats);
          });
      for (; begin < end; ++begin) passes[begin] = {shared.product, shared.sum + passes[begin].sum};
    }
    conclude_passes(passes, log_probs.subspan(first, count));
  }
}

HWY_FLATTEN void draw_states(ConstView logits, ConstView uniforms, Bits states,
                             std::span<double> log_probs) {
  score_passes(logits, log_probs, [=](size_t pass, size_t c, Vector logit, Vector odds) HWY_ATTR {
    const Mask surprising = draws_less_likely(odds, load(uniforms[pass] + c));
    store_states(hn::Xor(surprising, likelier_state(logit)), states[pass], c);
    return surprising;
  });
}

HWY_FLATTEN void log_probabilities(ConstView logits, ConstBits states,
                                   std::span<double> log_probs) {
  const auto repeats = uint32_t(log_probs.size() / states.rows);
  score_passes(logits, log_probs, [=](size_t pass, size_t c, Vector logit, Vector) HWY_ATTR {
    const Word* state = states[repeats == 1 ? pass : uint32_t(pass) / repeats];
    return hn::Xor(load_states(state, c), likelier_state(logit));
  });
}

double shifted_log_probability(std::span<const float> logits, const float* shift, float sign,
                               const Word* states, const Word* counted, float* shifted) {
  const float* row = logits.data();
  double nats = 0;
  for (size_t c = 0; c < logits.size();) {
    Surprise total{splat(1), hn::Zero(kFloats)};
    for (const size_t end = std::min(logits.size(), c + kMostFactors * kLanes); c < end;
         c += kLanes) {
      const Vector logit = hn::MulAdd(splat(sign), load(shift + c), load(row + c));
      store(logit, shifted + c);
      const Mask counts =
          counted != nullptr ? load_states(counted, c) : hn::FirstN(kFloats, end - c);
      const Mask surprising = hn::Xor(load_states(states, c), likelier_state(logit));
      const Vector odds = hn::IfThenElseZero(counts, exp_of_minus_abs(logit));
      total.product = hn::MulAdd(total.product, odds, total.product);
      total.sum =
          hn::IfThenElse(hn::And(counts, surprising), total.sum + hn::Abs(logit), total.sum);
    }
    nats += sum_of_lanes(total.sum + hn::Log(kFloats, total.product));
  }
  return -nats;
}

void silence_units(View logits, ConstBits counted) {
  const auto repeats = uint32_t(logits.rows / counted.rows);
  for (size_t r = 0; r < logits.rows; ++r) {
    const Word* own = counted[uint32_t(r) / repeats];
    for (size_t c = 0; c < logits.cols; c += kLanes)
      store(hn::IfThenElse(load_states(own, c), load(logits[r] + c), splat(-100)), logits[r] + c);
  }
}

// Several passes with the same logits.
HWY_INLINE void sum_deltas(std::span<const float> logits, ConstBits states, const float* weights,
                           float* deltas) {
  for_each_odds(logits.data(), 0, logits.size(), [=](size_t c, Vector logit, Vector odds) HWY_ATTR {
    Vector on = hn::Zero(kFloats);
    Vector off = on;
    for (size_t pass = 0; pass < states.rows; ++pass) {
      const Mask state = load_states(states[pass], c);
      on = on + hn::IfThenElseZero(state, splat(weights[pass]));
      off = off + hn::IfThenZeroElse(state, splat(weights[pass]));
    }
    const Vector sum = hn::IfThenElse(likelier_state(logit), hn::MulSub(on, odds, off),
                                      hn::NegMulAdd(off, odds, on));
    store(sum * inverse(splat(1) + odds), deltas + c);
  });
}

void find_deltas(ConstView logits, ConstBits states, std::span<const float> weights,
                 std::span<const uint32_t> rows, View deltas) {
  const auto passes = uint32_t(weights.size() / logits.rows);
  const auto repeats = uint32_t(weights.size() / states.rows);
  for (size_t i = 0; i < rows.size(); ++i) {
    const uint32_t pass = rows[i] * passes;
    const Word* state = states[repeats == 1 ? pass : pass / repeats];
    float* out = deltas[i];
    if (passes > 1) {
      sum_deltas(logits.row(rows[i]), states.slice(pass, passes), &weights[pass], out);
      continue;
    }
    const Vector weight = splat(weights[pass]);
    for_each_odds(logits[pass], 0, logits.cols, [=](size_t c, Vector logit, Vector odds) HWY_ATTR {
      store(error(logit, odds, load_states(state, c), weight), out + c);
    });
  }
}

void logits_to_probabilities(View values) {
  for (size_t r = 0; r < values.rows; ++r) {
    float* row = values[r];
    for_each_odds(row, 0, values.cols, [=](size_t c, Vector logit, Vector odds) HWY_ATTR {
      store(error(logit, odds, hn::FirstN(kFloats, 0), splat(-1)), row + c);
    });
  }
}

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

[[maybe_unused]] static bool serves(size_t fewer_rows, size_t rows) {
  return rows == 0 || rows % fewer_rows == 0;
}

HWY_EXPORT(draw_states);
HWY_EXPORT(log_probabilities);
HWY_EXPORT(shifted_log_probability);
HWY_EXPORT(silence_units);
HWY_EXPORT(find_deltas);
HWY_EXPORT(logits_to_probabilities);
HWY_EXPORT(pack_at_most);
HWY_EXPORT(pack_binary);
HWY_EXPORT(list_active_units);
HWY_EXPORT(draw_activity);
HWY_EXPORT(apply_delta_rule);

void draw_states(ConstView logits, ConstView uniforms, Bits states, std::span<double> log_probs) {
  HELMHOLTZ_ASSERT(logits.cols == states.cols && uniforms.cols == states.cols &&
                   uniforms.rows == states.rows);
  HELMHOLTZ_ASSERT(log_probs.size() == states.rows && serves(logits.rows, states.rows));
  HWY_DYNAMIC_DISPATCH(draw_states)(logits, uniforms, states, log_probs);
}
void log_probabilities(ConstView logits, ConstBits states, std::span<double> log_probs) {
  HELMHOLTZ_ASSERT(logits.cols == states.cols);
  HELMHOLTZ_ASSERT(serves(logits.rows, log_probs.size()) && serves(states.rows, log_probs.size()));
  HWY_DYNAMIC_DISPATCH(log_probabilities)(logits, states, log_probs);
}
double shifted_log_probability(std::span<const float> logits, const float* shift, float sign,
                               const Word* states, const Word* counted, float* shifted) {
  HELMHOLTZ_ASSERT(starts_line(logits.data()) && starts_line(shift) && starts_line(shifted));
  return HWY_DYNAMIC_DISPATCH(shifted_log_probability)(logits, shift, sign, states, counted,
                                                       shifted);
}

void silence_units(View logits, ConstBits counted) {
  HELMHOLTZ_ASSERT(is_padded(logits) && logits.cols == counted.cols &&
                   serves(counted.rows, logits.rows));
  HWY_DYNAMIC_DISPATCH(silence_units)(logits, counted);
}

void find_deltas(ConstView logits, ConstBits states, std::span<const float> weights,
                 std::span<const uint32_t> rows, View deltas) {
  HELMHOLTZ_ASSERT(is_padded(logits) && is_padded(deltas) && deltas.rows == rows.size());
  HELMHOLTZ_ASSERT(serves(logits.rows, weights.size()) && serves(states.rows, weights.size()) &&
                   std::max(logits.rows, states.rows) == weights.size());
  HWY_DYNAMIC_DISPATCH(find_deltas)(logits, states, weights, rows, deltas);
}
void logits_to_probabilities(View values) {
  HELMHOLTZ_ASSERT(is_padded(values));
  HWY_DYNAMIC_DISPATCH(logits_to_probabilities)(values);
}
void pack_at_most(std::span<const float> values, float bound, Word* bits) {
  HWY_DYNAMIC_DISPATCH(pack_at_most)(values, bound, bits);
}
bool pack_binary(std::span<const float> values, Word* bits) {
  return HWY_DYNAMIC_DISPATCH(pack_binary)(values, bits);
}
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
