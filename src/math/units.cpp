#include "math/units.h"

#include <cmath>
#include <numbers>

#include "core/assert.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "math/units.cpp"
#include <hwy/foreach_target.h>  // must come before any other header of Highway

#include <hwy/contrib/math/math-inl.h>

#include "math/odds-inl.h"
#include "math/sums-inl.h"

HWY_BEFORE_NAMESPACE();
namespace helmholtz::HWY_NAMESPACE {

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

// `surprising(col, logit, odds)` gives the |logit| of each surprising unit, and 0 for the others.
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

}  // namespace helmholtz
#endif
