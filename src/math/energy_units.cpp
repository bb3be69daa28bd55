#include "math/energy_units.h"

#include "core/assert.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "math/energy_units.cpp"
#include <hwy/foreach_target.h>  // must come before any other header of Highway

#include <hwy/contrib/math/math-inl.h>

#include "math/sums-inl.h"

HWY_BEFORE_NAMESPACE();
namespace helmholtz::HWY_NAMESPACE {

// Views are captured by value in `visit`: through a reference, every store would reload them.
template <class Visit>
HWY_INLINE void for_each_vector(size_t rows, size_t cols, const Visit visit) {
  for (size_t r = 0; r < rows; ++r) {
    for (size_t c = 0; c < cols; c += kLanes) visit(r, c);
  }
}

// Of f, without alpha. The compiler drops those that a pass does not use.
struct Derivatives {
  Vector value, first, second, third;
};

template <Nonlinearity kKind>
HWY_INLINE Derivatives derivatives(Vector u) {
  const Vector v = hn::MulAdd(u, u, splat(1));
  if constexpr (kKind == Nonlinearity::student_t) {
    const Vector w = inverse(v);
    const Vector twice = w + w;
    const Vector first = u * twice;
    return {hn::Log(kFloats, v), first, hn::MulSub(twice, twice, twice),
            first * twice * hn::NegMulAdd(splat(4), w, splat(1))};
  } else {
    const Vector root = inverse_root(v);
    const Vector w = root * root;
    return {hn::CopySign(hn::Log(kFloats, hn::MulAdd(v, root, hn::Abs(u))), u), root,
            hn::Neg(u) * w * root, hn::NegMulAdd(splat(3), w, splat(2)) * w * root};
  }
}

// Calls `visit(r, c, alpha, derivatives)` for every vector of units.
template <class Visit>
HWY_INLINE void for_each_unit(const Units units, const Visit visit) {
  const auto run = [=]<Nonlinearity kKind>() HWY_ATTR {
    for_each_vector(
        units.preactivation.rows, units.preactivation.cols, [=](size_t r, size_t c) HWY_ATTR {
          visit(r, c, load(units.alpha + c), derivatives<kKind>(load(units.preactivation[r] + c)));
        });
  };
  if (units.kind == Nonlinearity::student_t)
    return run.template operator()<Nonlinearity::student_t>();
  run.template operator()<Nonlinearity::asinh>();
}

template <Nonlinearity kKind, bool kOutputs>
void activate_as(const float* alphas, const float* beta, View preactivation, View derivative,
                 View output) {
  for_each_vector(preactivation.rows, preactivation.cols, [=](size_t r, size_t c) HWY_ATTR {
    const Vector u = load(preactivation[r] + c) + load(beta + c);
    const Derivatives f = derivatives<kKind>(u);
    store(u, preactivation[r] + c);
    store(load(alphas + c) * f.first, derivative[r] + c);
    if constexpr (kOutputs) store(load(alphas + c) * f.value, output[r] + c);
  });
}

void activate(Nonlinearity kind, const float* alphas, const float* beta, View preactivation,
              View derivative, View output) {
  using enum Nonlinearity;
  const auto pass =
      kind == student_t
          ? (output.rows > 0 ? activate_as<student_t, true> : activate_as<student_t, false>)
          : (output.rows > 0 ? activate_as<asinh, true> : activate_as<asinh, false>);
  pass(alphas, beta, preactivation, derivative, output);
}

void multiply_elements(ConstView a, ConstView b, float offset, View out) {
  for_each_vector(out.rows, out.cols, [=](size_t r, size_t c) HWY_ATTR {
    store(load(a[r] + c) * (splat(offset) + load(b[r] + c)), out[r] + c);
  });
}

void add_products(ConstView a, ConstView b, View out) {
  for_each_vector(a.rows, out.cols, [=](size_t r, size_t c) HWY_ATTR {
    store(hn::MulAdd(load(a[r] + c), load(b[r] + c), load(out[r] + c)), out[r] + c);
  });
}

void add_row_products(ConstView a, ConstView b, double scale, std::span<double> sums) {
  for (size_t r = 0; r < sums.size(); ++r) {
    Vector sum = hn::Zero(kFloats);
    for (size_t c = 0; c < a.cols; c += kLanes)
      sum = hn::MulAdd(load(a[r] + c), load(b[r] + c), sum);
    sums[r] += scale * sum_of_lanes(sum);
  }
}

void weighted_curvature(const Units& units, ConstView upstream, View curvature) {
  for_each_unit(units, [=](size_t r, size_t c, Vector alpha, const Derivatives& f) HWY_ATTR {
    store(alpha * f.second * (splat(1) + load(upstream[r] + c)), curvature[r] + c);
  });
}

void upstream_adjoint(const Units& units, ConstView delta_adjoint, ConstView squares, View out) {
  for_each_unit(units, [=](size_t r, size_t c, Vector alpha, const Derivatives& f) HWY_ATTR {
    store(alpha * hn::MulSub(f.first, load(delta_adjoint[r] + c), f.second * load(squares[r] + c)),
          out[r] + c);
  });
}

void tangent_adjoint_below(ConstView derivative, ConstView tangent_adjoint, ConstView curvature,
                           View tangent) {
  for_each_vector(tangent.rows, tangent.cols, [=](size_t r, size_t c) HWY_ATTR {
    const Vector bend = splat(2) * load(curvature[r] + c) * load(tangent[r] + c);
    store(hn::MulSub(load(derivative[r] + c), load(tangent_adjoint[r] + c), bend), tangent[r] + c);
  });
}

void unit_adjoints(const Units& units, const UnitAdjoints& adjoints) {
  for_each_unit(
      units, [in = adjoints](size_t r, size_t c, Vector alpha, const Derivatives& f) HWY_ATTR {
        const Vector through = splat(1) + load(in.upstream[r] + c);
        const Vector derivative_adjoint =
            hn::MulAdd(through, load(in.delta_adjoint[r] + c), load(in.derivative_adjoint[r] + c));
        const Vector weighted_norm = through * load(in.squared_norm[r] + c);
        const Vector output_adjoint = load(in.output_adjoint[r] + c);
        const Vector preactivation_adjoint =
            alpha * hn::MulAdd(f.first, output_adjoint,
                               hn::MulSub(f.second, derivative_adjoint, f.third * weighted_norm));
        const Vector direct = hn::MulSub(f.first, derivative_adjoint, f.second * weighted_norm);
        store(preactivation_adjoint, in.delta_adjoint[r] + c);
        store(hn::MulAdd(alpha, direct,
                         hn::MulAdd(load(in.output[r] + c), output_adjoint, load(in.alpha + c))),
              in.alpha + c);
        store(load(in.beta + c) + preactivation_adjoint, in.beta + c);
        store(hn::MulAdd(alpha * f.second, through, load(in.curvature_sums + c)),
              in.curvature_sums + c);
      });
}

void leap(const Leap& sizes, ConstView gradient, View momentum, View points) {
  for_each_vector(points.rows, points.cols, [=](size_t r, size_t c) HWY_ATTR {
    const Vector point = load(points[r] + c);
    const Vector kicked =
        hn::NegMulAdd(splat(sizes.kick), load(gradient[r] + c), load(momentum[r] + c));
    const Vector pulled =
        hn::NegMulAdd(load(sizes.pull + c), point - load(sizes.centre + c), kicked);
    store(pulled, momentum[r] + c);
    store(hn::MulAdd(splat(sizes.drift), pulled, point), points[r] + c);
  });
}

void column_squares(ConstView weights, float* squares) {
  for_each_tile(weights.cols, kWidestTile, [=]<size_t kVectors>(size_t col) HWY_ATTR {
    squares_of_columns<kVectors>(weights, col).store_to(squares + col);
  });
}

void cap_column_norms(View weights, float bound) {
  for_each_tile(weights.cols, kWidestTile, [=]<size_t kVectors>(size_t col) HWY_ATTR {
    Tile<kVectors> factors = squares_of_columns<kVectors>(weights, col);
    bool fit = true;
    for (Vector& factor : factors.parts) {
      const Vector norm = hn::Sqrt(factor);
      fit = fit && hn::AllFalse(kFloats, norm > splat(bound));
      factor = hn::IfThenElse(norm > splat(bound), splat(bound) / norm, splat(1));
    }
    for (size_t r = 0; r < weights.rows && !fit; ++r) {
      Tile<kVectors> row(weights[r] + col);
      for (size_t v = 0; v < kVectors; ++v) row.parts[v] = row.parts[v] * factors.parts[v];
      row.store_to(weights[r] + col);
    }
  });
}

// Michelot's method: raise the level that is taken off every weight until those above it
// fit.
void cap_column_sums(View weights, float bound) {
  const Vector zero = hn::Zero(kFloats);
  for (size_t c = 0; c < weights.cols; c += kLanes) {
    Vector level = zero;
    for (bool rising = true; rising;) {
      Vector sum = zero;
      Vector count = zero;
      for (size_t r = 0; r < weights.rows; ++r) {
        const Mask above = load(weights[r] + c) > level;
        sum = sum + hn::IfThenElseZero(above, load(weights[r] + c));
        count = count + hn::IfThenElseZero(above, splat(1));
      }
      const Vector next = (sum - splat(bound)) / hn::Max(count, splat(1));
      rising = !hn::AllFalse(kFloats, next > level);
      level = hn::IfThenElse(next > level, next, level);
    }
    for (size_t r = 0; r < weights.rows; ++r) {
      const Vector weight = load(weights[r] + c) - level;
      store(hn::IfThenZeroElse(weight < zero, weight), weights[r] + c);
    }
  }
}

}  // namespace helmholtz::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace helmholtz {

HWY_EXPORT(activate);
HWY_EXPORT(multiply_elements);
HWY_EXPORT(add_products);
HWY_EXPORT(add_row_products);
HWY_EXPORT(weighted_curvature);
HWY_EXPORT(upstream_adjoint);
HWY_EXPORT(tangent_adjoint_below);
HWY_EXPORT(unit_adjoints);
HWY_EXPORT(column_squares);
HWY_EXPORT(cap_column_norms);
HWY_EXPORT(cap_column_sums);
HWY_EXPORT(leap);

void leap(const Leap& sizes, ConstView gradient, View momentum, View points) {
  HELMHOLTZ_ASSERT(same_shape(gradient, points) && same_shape(momentum, points));
  HWY_DYNAMIC_DISPATCH(leap)(sizes, gradient, momentum, points);
}
void activate(Nonlinearity kind, const float* alpha, const float* beta, View preactivation,
              View derivative, View output) {
  HELMHOLTZ_ASSERT(same_shape(preactivation, derivative) &&
                   (output.rows == 0 || same_shape(preactivation, output)));
  HWY_DYNAMIC_DISPATCH(activate)(kind, alpha, beta, preactivation, derivative, output);
}
void multiply_elements(ConstView a, ConstView b, float offset, View out) {
  HELMHOLTZ_ASSERT(same_shape(a, out) && same_shape(b, out));
  HWY_DYNAMIC_DISPATCH(multiply_elements)(a, b, offset, out);
}
void add_products(ConstView a, ConstView b, View out) {
  HELMHOLTZ_ASSERT(same_shape(a, out) && same_shape(b, out));
  HWY_DYNAMIC_DISPATCH(add_products)(a, b, out);
}
void add_row_products(ConstView a, ConstView b, double scale, std::span<double> sums) {
  HELMHOLTZ_ASSERT(same_shape(a, b) && sums.size() == a.rows);
  HWY_DYNAMIC_DISPATCH(add_row_products)(a, b, scale, sums);
}
void weighted_curvature(const Units& units, ConstView upstream, View curvature) {
  HELMHOLTZ_ASSERT(same_shape(units.preactivation, upstream) && same_shape(upstream, curvature));
  HWY_DYNAMIC_DISPATCH(weighted_curvature)(units, upstream, curvature);
}
void upstream_adjoint(const Units& units, ConstView delta_adjoint, ConstView squares, View out) {
  HELMHOLTZ_ASSERT(same_shape(units.preactivation, out) && same_shape(delta_adjoint, out) &&
                   same_shape(squares, out));
  HWY_DYNAMIC_DISPATCH(upstream_adjoint)(units, delta_adjoint, squares, out);
}
void tangent_adjoint_below(ConstView derivative, ConstView tangent_adjoint, ConstView curvature,
                           View tangent) {
  HELMHOLTZ_ASSERT(same_shape(derivative, tangent) && same_shape(tangent_adjoint, tangent) &&
                   same_shape(curvature, tangent));
  HWY_DYNAMIC_DISPATCH(tangent_adjoint_below)(derivative, tangent_adjoint, curvature, tangent);
}
void unit_adjoints(const Units& units, const UnitAdjoints& adjoints) {
  HELMHOLTZ_ASSERT(same_shape(units.preactivation, adjoints.delta_adjoint) &&
                   same_shape(adjoints.upstream, adjoints.delta_adjoint));
  HWY_DYNAMIC_DISPATCH(unit_adjoints)(units, adjoints);
}
void column_squares(ConstView weights, float* squares) {
  HWY_DYNAMIC_DISPATCH(column_squares)(weights, squares);
}
void cap_column_norms(View weights, float bound) {
  HELMHOLTZ_ASSERT(is_padded(weights) && bound > 0);
  HWY_DYNAMIC_DISPATCH(cap_column_norms)(weights, bound);
}
void cap_column_sums(View weights, float bound) {
  HELMHOLTZ_ASSERT(is_padded(weights) && bound > 0);
  HWY_DYNAMIC_DISPATCH(cap_column_sums)(weights, bound);
}

}  // namespace helmholtz
#endif
