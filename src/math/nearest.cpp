#include "math/nearest.h"

#include <cmath>
#include <numeric>

#include "math/dense.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "math/nearest.cpp"
#include <hwy/foreach_target.h>  // must come before any other header of Highway

#include "math/simd.h"

HWY_BEFORE_NAMESPACE();
namespace helmholtz::HWY_NAMESPACE {

// For each column, the row at which `values` plus that row's offset is least.
void least_rows(ConstView values, const float* offsets, float* rows) {
  for (size_t c = 0; c < values.cols; c += kLanes) {
    Vector least = splat(INFINITY);
    Vector found = hn::Zero(kFloats);
    for (size_t r = 0; r < values.rows; ++r) {
      const Vector value = load(values[r] + c) + splat(offsets[r]);
      found = hn::IfThenElse(value < least, splat(float(r)), found);
      least = hn::Min(least, value);
    }
    store(found, rows + c);
  }
}

}  // namespace helmholtz::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace helmholtz {

HWY_EXPORT(least_rows);

// The nearest has the least |centre|^2 - 2 <point, centre>.
std::vector<uint32_t> nearest_centres(ConstView points, ConstView centres) {
  Matrix products(centres.rows, points.rows);
  multiply(centres, transposed(points), products, -2);
  std::vector<float> squares(centres.rows);
  for (size_t k = 0; k < centres.rows; ++k)
    squares[k] = std::transform_reduce(centres[k], centres[k] + centres.cols, centres[k], 0.0F);
  Floats nearest(padded(points.rows));
  HWY_DYNAMIC_DISPATCH(least_rows)(products, squares.data(), nearest.data());
  return {nearest.begin(), nearest.begin() + ptrdiff_t(points.rows)};
}

}  // namespace helmholtz
#endif
