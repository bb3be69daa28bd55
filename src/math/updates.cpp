#include "math/updates.h"

#include "core/assert.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "math/updates.cpp"
#include <hwy/foreach_target.h>  // must come before any other header of Highway

#include "math/simd.h"

HWY_BEFORE_NAMESPACE();
namespace helmholtz::HWY_NAMESPACE {

HWY_INLINE Vector blended(float* mean, Vector value, float decay) {
  const Vector result = hn::MulAdd(splat(decay), load(mean), splat(1 - decay) * value);
  store(result, mean);
  return result;
}

template <Optimizer kRule>
HWY_INLINE void step(const Update update, std::span<float> parameters, const float* gradients,
                     size_t distance) {
  for (size_t i = 0; i < parameters.size(); i += kLanes) {
    float* parameter = &parameters[i];
    const Vector gradient = load(gradients + i);
    Vector direction = gradient;
    if constexpr (kRule == Optimizer::momentum) {
      direction = hn::MulAdd(splat(update.first_decay), load(parameter + distance), gradient);
      store(direction, parameter + distance);
    } else if constexpr (kRule == Optimizer::adam) {
      // The processor's quick reciprocal root is good to 4e-4, far under the noise of a step.
      const Vector second =
          blended(parameter + 2 * distance, gradient * gradient, update.second_decay);
      direction = blended(parameter + distance, gradient, update.first_decay) *
                  hn::ApproximateReciprocalSqrt(second + splat(update.damping));
    } else if constexpr (kRule == Optimizer::natural) {
      direction = blended(parameter + distance, gradient, update.first_decay) /
                  (load(parameter + 2 * distance) + splat(update.damping));
    }
    Vector value =
        hn::MulAdd(splat(update.rate), direction, splat(update.shrink) * load(parameter));
    if (update.lasso > 0)
      value = value - hn::Clamp(value, splat(-update.lasso), splat(update.lasso));
    store(value, parameter);
  }
}

template <Optimizer kRule>
HWY_INLINE void step(const Update update, View parameters, ConstView gradient, size_t distance) {
  const size_t cols = padded(parameters.cols);
  if (parameters.stride == cols && gradient.stride == cols)
    return step<kRule>(update, parameters.with_padding(), gradient.data, distance);
  for (size_t r = 0; r < parameters.rows; ++r)
    step<kRule>(update, {parameters[r], cols}, gradient[r], distance);
}

void apply_update(const Update& update, View parameters, ConstView gradient,
                  size_t moment_distance) {
  switch (update.optimizer) {
    case Optimizer::sgd:
      return step<Optimizer::sgd>(update, parameters, gradient, moment_distance);
    case Optimizer::momentum:
      return step<Optimizer::momentum>(update, parameters, gradient, moment_distance);
    case Optimizer::adam:
      return step<Optimizer::adam>(update, parameters, gradient, moment_distance);
    case Optimizer::natural:
      return step<Optimizer::natural>(update, parameters, gradient, moment_distance);
  }
}

float blend(std::span<float> mean, const float* values, float decay) {
  Vector total = hn::Zero(kFloats);
  for (size_t i = 0; i < mean.size(); i += kLanes) {
    total = total + blended(&mean[i], load(values + i), decay);
  }
  return sum_of_lanes(total);
}

void add_row(std::span<const float> row, float* sums) {
  for (size_t i = 0; i < row.size(); i += kLanes) store(load(sums + i) + load(&row[i]), sums + i);
}

void zero_negatives(std::span<float> values) {
  for (size_t i = 0; i < values.size(); i += kLanes) {
    const Vector value = load(&values[i]);  // Max would hide a NaN
    store(hn::IfThenZeroElse(value < hn::Zero(kFloats), value), &values[i]);
  }
}

void mean_of(std::span<const float* const> parts, std::span<float> out) {
  constexpr hn::CappedTag<double, kLine> kDoubles;
  constexpr hn::Rebind<float, decltype(kDoubles)> kHalves;
  const auto share = hn::Set(kDoubles, 1 / double(parts.size()));
  for (size_t i = 0; i < out.size(); i += hn::MaxLanes(kDoubles)) {
    auto sum = hn::Zero(kDoubles);
    for (const float* part : parts)
      sum = sum + hn::PromoteTo(kDoubles, hn::Load(kHalves, part + i));
    hn::Store(hn::DemoteTo(kHalves, sum * share), kHalves, &out[i]);
  }
}

}  // namespace helmholtz::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace helmholtz {

HWY_EXPORT(apply_update);
HWY_EXPORT(blend);
HWY_EXPORT(add_row);
HWY_EXPORT(zero_negatives);
HWY_EXPORT(mean_of);

void apply_update(const Update& update, View parameters, ConstView gradient,
                  size_t moment_distance) {
  HELMHOLTZ_ASSERT(is_padded(parameters) && is_padded(gradient) &&
                   parameters.rows == gradient.rows && parameters.cols == gradient.cols);
  HWY_DYNAMIC_DISPATCH(apply_update)(update, parameters, gradient, moment_distance);
}
float blend(std::span<float> mean, const float* values, float decay) {
  HELMHOLTZ_ASSERT(mean.size() % kLine == 0 && decay >= 0 && decay <= 1);
  return HWY_DYNAMIC_DISPATCH(blend)(mean, values, decay);
}
void add_row(std::span<const float> row, float* sums) {
  HELMHOLTZ_ASSERT(starts_line(row.data()) && starts_line(sums));
  HWY_DYNAMIC_DISPATCH(add_row)(row, sums);
}

void zero_negatives(std::span<float> values) { HWY_DYNAMIC_DISPATCH(zero_negatives)(values); }
void mean_of(std::span<const float* const> parts, std::span<float> out) {
  HWY_DYNAMIC_DISPATCH(mean_of)(parts, out);
}

}  // namespace helmholtz
#endif
