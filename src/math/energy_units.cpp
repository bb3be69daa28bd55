#include "math/energy_units.h"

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
    for_each_vector(units.u.rows, units.u.cols, [=](size_t r, size_t c) HWY_ATTR {
      visit(r, c, load(units.alpha + c), derivatives<kKind>(load(units.u[r] + c)));
    });
  };
  if (units.kind == Nonlinearity::student_t)
    return run.template operator()<Nonlinearity::student_t>();
  run.template operator()<Nonlinearity::asinh>();
}

void activate(Nonlinearity kind, const float* alphas, const float* beta, View u, View s, View x) {
  if (std::any_of(beta, beta + u.cols, [](float value) { return value != 0; })) {
    for_each_vector(u.rows, u.cols, [=](size_t r, size_t c) HWY_ATTR {
      store(load(u[r] + c) + load(beta + c), u[r] + c);
    });
  }
  if (x.rows == 0) {
    return for_each_unit({kind, alphas, u},
                         [=](size_t r, size_t c, Vector alpha, const Derivatives& f)
                             HWY_ATTR { store(alpha * f.first, s[r] + c); });
  }
  for_each_unit({kind, alphas, u},
                [=](size_t r, size_t c, Vector alpha, const Derivatives& f) HWY_ATTR {
                  store(alpha * f.first, s[r] + c);
                  store(alpha * f.value, x[r] + c);
                });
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

void weighted_curvature(const Units& units, ConstView pull, View q) {
  for_each_unit(units, [=](size_t r, size_t c, Vector alpha, const Derivatives& f) HWY_ATTR {
    store(alpha * f.second * (splat(1) + load(pull[r] + c)), q[r] + c);
  });
}

void pull_slope(const Units& units, ConstView m, ConstView squares, View out) {
  for_each_unit(units, [=](size_t r, size_t c, Vector alpha, const Derivatives& f) HWY_ATTR {
    store(alpha * hn::MulSub(f.first, load(m[r] + c), f.second * load(squares[r] + c)), out[r] + c);
  });
}

void tangent_slope(ConstView s, ConstView dz, ConstView q, View k) {
  for_each_vector(k.rows, k.cols, [=](size_t r, size_t c) HWY_ATTR {
    const Vector bend = splat(2) * load(q[r] + c) * load(k[r] + c);
    store(hn::MulSub(load(s[r] + c), load(dz[r] + c), bend), k[r] + c);
  });
}

void unit_slopes(const Units& units, const UnitSlopes& slopes) {
  for_each_unit(units, [in = slopes](size_t r, size_t c, Vector alpha,
                                     const Derivatives& f) HWY_ATTR {
    const Vector a = splat(1) + load(in.pull[r] + c);
    const Vector ds = hn::MulAdd(a, load(in.m[r] + c), load(in.ds[r] + c));
    const Vector minus_dc = a * load(in.r[r] + c);
    const Vector dx = load(in.dx[r] + c);
    const Vector du = alpha * hn::MulAdd(f.first, dx, hn::MulSub(f.second, ds, f.third * minus_dc));
    const Vector direct = hn::MulSub(f.first, ds, f.second * minus_dc);
    store(du, in.m[r] + c);
    store(hn::MulAdd(alpha, direct, hn::MulAdd(load(in.x[r] + c), dx, load(in.alpha + c))),
          in.alpha + c);
    store(load(in.beta + c) + du, in.beta + c);
    store(hn::MulAdd(alpha * f.second, a, load(in.q + c)), in.q + c);
  });
}

// Columns are taken a tile at a time, since single lines of many rows defeat the prefetcher.
template <size_t kVectors>
HWY_INLINE Tile<kVectors> squares_of_columns(ConstView weights, size_t col) {
  Tile<kVectors> sums(weights[0] + col);
  for (Vector& sum : sums.parts) sum = sum * sum;
  for (size_t r = 1; r < weights.rows; ++r) {
    const Tile<kVectors> row(weights[r] + col);
    for (size_t v = 0; v < kVectors; ++v)
      sums.parts[v] = hn::MulAdd(row.parts[v], row.parts[v], sums.parts[v]);
  }
  return sums;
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

// Michelot's method: raise the level that is taken off every weight until those above it fit.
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
HWY_EXPORT(pull_slope);
HWY_EXPORT(tangent_slope);
HWY_EXPORT(unit_slopes);
HWY_EXPORT(column_squares);
HWY_EXPORT(cap_column_norms);
HWY_EXPORT(cap_column_sums);

void activate(Nonlinearity kind, const float* alpha, const float* beta, View u, View s, View x) {
  HWY_DYNAMIC_DISPATCH(activate)(kind, alpha, beta, u, s, x);
}
void multiply_elements(ConstView a, ConstView b, float offset, View out) {
  HWY_DYNAMIC_DISPATCH(multiply_elements)(a, b, offset, out);
}
void add_products(ConstView a, ConstView b, View out) {
  HWY_DYNAMIC_DISPATCH(add_products)(a, b, out);
}
void add_row_products(ConstView a, ConstView b, double scale, std::span<double> sums) {
  HWY_DYNAMIC_DISPATCH(add_row_products)(a, b, scale, sums);
}
void weighted_curvature(const Units& units, ConstView pull, View q) {
  HWY_DYNAMIC_DISPATCH(weighted_curvature)(units, pull, q);
}
void pull_slope(const Units& units, ConstView m, ConstView r, View out) {
  HWY_DYNAMIC_DISPATCH(pull_slope)(units, m, r, out);
}
void tangent_slope(ConstView s, ConstView dz, ConstView q, View k) {
  HWY_DYNAMIC_DISPATCH(tangent_slope)(s, dz, q, k);
}
void unit_slopes(const Units& units, const UnitSlopes& slopes) {
  HWY_DYNAMIC_DISPATCH(unit_slopes)(units, slopes);
}
void column_squares(ConstView weights, float* squares) {
  HWY_DYNAMIC_DISPATCH(column_squares)(weights, squares);
}
void cap_column_norms(View weights, float bound) {
  HWY_DYNAMIC_DISPATCH(cap_column_norms)(weights, bound);
}
void cap_column_sums(View weights, float bound) {
  HWY_DYNAMIC_DISPATCH(cap_column_sums)(weights, bound);
}

}  // namespace helmholtz
#endif
