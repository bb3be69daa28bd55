#include "math/units.h"

#include <cmath>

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

// Exact also for a saturated unit, where 1 - probability would round to zero.
HWY_INLINE Vector error(Vector logit, Mask state, Vector weight) {
  const Vector odds = exp_of_minus_abs(logit);
  const Mask surprising = hn::Xor(state, likelier_state(logit));
  const Vector size = hn::IfThenElse(surprising, weight, weight * odds) * inverse(splat(1) + odds);
  return hn::IfThenElse(state, size, hn::Neg(size));
}

// The word of states that is being filled, once the vector of units at `col` is in it.
HWY_INLINE Word with_states(Word word, size_t col, Mask states) {
  return (col % kWordBits == 0 ? 0 : word) | to_word(states) << (col % kWordBits);
}

// Minus the log-probability of a row is its normaliser, the sum of log(1 + odds), plus the sum of
// |logit| over its surprising units. The normaliser is kept as a product, which cannot overflow
// with up to this many factors.
constexpr size_t kMostFactors = 112;

struct Surprise {
  Vector product;
  Vector sum;
};

// `choose(col, logit, odds)` says which units are surprising.
template <class Choose>
HWY_INLINE Surprise surprise_between(const float* logits, size_t c, size_t end, Choose choose) {
  Surprise total{splat(1), hn::Zero(kFloats)};
  const auto add = [&](Vector logit, Vector odds) HWY_ATTR {
    total.product = hn::MulAdd(total.product, odds, total.product);
    total.sum = hn::IfThenElse(choose(c, logit, odds), total.sum + hn::Abs(logit), total.sum);
    c += kLanes;
  };
  while (c + kLanes <= end) add(load(logits + c), exp_of_minus_abs(load(logits + c)));
  if (c < end) {
    const Mask real = hn::FirstN(kFloats, end - c);
    const Vector logit = hn::IfThenElseZero(real, load(logits + c));
    add(logit, hn::IfThenElseZero(real, exp_of_minus_abs(logit)));
  }
  return total;
}

template <bool kWithNormaliser, class Choose>
HWY_INLINE double surprise_of(const float* logits, size_t cols, Choose choose) {
  constexpr size_t kSpan = kMostFactors * kLanes;
  double nats = 0;
  for (size_t c = 0; c < cols; c += kSpan) {
    const auto [product, sum] = surprise_between(logits, c, std::min(cols, c + kSpan), choose);
    nats += sum_of_lanes(kWithNormaliser ? sum + hn::Log(kFloats, product) : sum);
  }
  return nats;
}

// In a narrow layer the logarithm and the sum over lanes would take most of the time, so a vector
// of passes shares them.
template <class Chooser>
HWY_INLINE void score_narrow_passes(ConstView logits, std::span<double> log_probs,
                                    const Chooser chooser) {
  const auto repeats = uint32_t(log_probs.size() / logits.rows);
  for (size_t first = 0; first < log_probs.size(); first += kLanes) {
    const size_t count = std::min(kLanes, log_probs.size() - first);
    Surprise passes[kLanes];
    for (size_t i = 0; i < count; ++i) {
      const float* row = logits[uint32_t(first + i) / repeats];
      passes[i] = surprise_between(row, 0, logits.cols, chooser(first + i));
    }
    for (size_t i = count; i < kLanes; ++i) passes[i] = passes[0];
    for (size_t left = kLanes / 2; left > 0; left /= 2) {
      for (size_t i = 0; i < left; ++i) {
        const Surprise& a = passes[2 * i];
        const Surprise& b = passes[2 * i + 1];
        passes[i] = {even_lanes(a.product, b.product) * odd_lanes(a.product, b.product),
                     even_lanes(a.sum, b.sum) + odd_lanes(a.sum, b.sum)};
      }
    }
    alignas(64) std::array<float, kLanes> nats;
    store(hn::Neg(passes[0].sum + hn::Log(kFloats, passes[0].product)), nats.data());
    std::copy_n(nats.begin(), count, &log_probs[first]);
  }
}

// `chooser(r)` gives the `choose` of pass r. Passes that share their logits share the normaliser.
template <class Chooser>
HWY_INLINE void score_passes(ConstView logits, std::span<double> log_probs, const Chooser chooser) {
  if (logits.cols <= kMostFactors && log_probs.size() > 2)
    return score_narrow_passes(logits, log_probs, chooser);
  const size_t repeats = log_probs.size() / logits.rows;
  const auto none = [](size_t, Vector, Vector) HWY_ATTR { return hn::FirstN(kFloats, 0); };
  for (size_t row = 0; row < logits.rows; ++row) {
    if (repeats == 1) {
      log_probs[row] = -surprise_of<true>(logits[row], logits.cols, chooser(row));
      continue;
    }
    const double normaliser = surprise_of<true>(logits[row], logits.cols, none);
    for (size_t r = row * repeats; r < (row + 1) * repeats; ++r) {
      log_probs[r] = -normaliser - surprise_of<false>(logits[row], logits.cols, chooser(r));
    }
  }
}

void draw_states(ConstView logits, ConstView uniforms, Bits states, std::span<double> log_probs) {
  score_passes(logits, log_probs, [=](size_t r) HWY_ATTR {
    return [uniform = uniforms[r], out = states[r]](size_t c, Vector logit, Vector odds) HWY_ATTR {
      const Mask surprising = draws_less_likely(odds, load(uniform + c));
      out[c / kWordBits] =
          with_states(out[c / kWordBits], c, hn::Xor(surprising, likelier_state(logit)));
      return surprising;
    };
  });
}

void log_probabilities(ConstView logits, ConstBits states, std::span<double> log_probs) {
  const auto repeats = uint32_t(log_probs.size() / states.rows);
  score_passes(logits, log_probs, [=](size_t r) HWY_ATTR {
    return [state = states[uint32_t(r) / repeats]](size_t c, Vector logit, Vector)
               HWY_ATTR { return hn::Xor(load_states(state, c), likelier_state(logit)); };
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

void add_deltas(std::span<const float> logits, const Word* states, float weight, float* deltas) {
  const size_t cols = logits.size();
  const float* row = logits.data();
  for (size_t c = 0; c < cols; c += kLanes) {
    Vector gradient = error(load(row + c), load_states(states, c), splat(weight));
    if (c + kLanes > cols) gradient = hn::IfThenElseZero(hn::FirstN(kFloats, cols - c), gradient);
    store(load(deltas + c) + gradient, deltas + c);
  }
}

void logits_to_probabilities(View values) {
  for (size_t r = 0; r < values.rows; ++r) {
    for (size_t c = 0; c < values.cols; c += kLanes) {
      const Vector probability = error(load(values[r] + c), hn::FirstN(kFloats, 0), splat(-1));
      store(hn::IfThenElseZero(hn::FirstN(kFloats, values.cols - c), probability), values[r] + c);
    }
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

void draw_activity(const View& layer, const Activity& from, const float* uniforms, Activity& to) {
  Word* bits = to.bits.data();
  Word word = 0;
  for_each_tile(layer.cols, kWidestTile, [&]<size_t kVectors>(size_t col) HWY_ATTR {
    const Tile<kVectors> logits = logits_of<kVectors>(layer, from, col);
    for (size_t v = 0; v < kVectors; ++v, col += kLanes) {
      const Vector logit = logits.parts[v];
      const Mask surprising = draws_less_likely(exp_of_minus_abs(logit), load(uniforms + col));
      word = with_states(word, col, hn::Xor(surprising, likelier_state(logit)));
      bits[col / kWordBits] = word;
    }
  });
  to.bits.back() = word & low_bits((layer.cols - 1) % kWordBits + 1);
  list_activity(to);
}

void apply_delta_rule(const View& layer, const Activity& from, const Activity& target, float rate) {
  const Word* states = target.bits.data();
  const uint32_t* const rows = from.rows.data();
  const uint32_t* const end = rows + from.count;
  for_each_tile(layer.cols, kWidestTile, [&]<size_t kVectors>(size_t col) HWY_ATTR {
    Tile<kVectors> change = logits_of<kVectors>(layer, from, col);
    for (size_t v = 0; v < kVectors; ++v) {
      change.parts[v] = error(change.parts[v], load_states(states, col + v * kLanes), splat(rate));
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
HWY_EXPORT(add_deltas);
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

void add_deltas(std::span<const float> logits, const Word* states, float weight, float* deltas) {
  HELMHOLTZ_ASSERT(starts_line(logits.data()) && starts_line(deltas));
  HWY_DYNAMIC_DISPATCH(add_deltas)(logits, states, weight, deltas);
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
