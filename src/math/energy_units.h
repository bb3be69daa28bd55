// The element-wise passes of the energy hierarchy, in the notation of docs/energy.md: a unit has
// input u and output x = alpha f(u), and s, c and t are alpha times the three derivatives of f.
//
// Matrices are [examples, units]. One of stride 0 repeats a single row.
#pragma once

#include <span>

#include "core/matrix.h"

namespace helmholtz {

enum class Nonlinearity { student_t, asinh };

struct Units {
  Nonlinearity kind;
  const float* alpha;
  ConstView u;
};

// Adds `beta` to `u`, and gives s, and x unless that has no rows.
void activate(Nonlinearity kind, const float* alpha, const float* beta, View u, View s, View x);

// out = a * (offset + b)
void multiply_elements(ConstView a, ConstView b, float offset, View out);

// out += a * b
void add_products(ConstView a, ConstView b, View out);

// sums[r] += scale * <a[r], b[r]>
void add_row_products(ConstView a, ConstView b, double scale, std::span<double> sums);

// q = c * (1 + pull), where 1 + pull is the energy's slope with respect to x.
void weighted_curvature(const Units& units, ConstView pull, View q);

// out = s * m - c * r: the loss's slope with respect to the pull from the layer above.
void pull_slope(const Units& units, ConstView m, ConstView r, View out);

// The slope with respect to a tangent k, which replaces it: s * dz - 2 * q * k.
void tangent_slope(ConstView s, ConstView dz, ConstView q, View k);

struct UnitSlopes {
  ConstView pull;
  ConstView r;
  ConstView ds;  // through the tangents
  ConstView dx;  // through the layer above
  ConstView x;
  View m;  // replaced by the slope with respect to u
  // Sums over the examples, which are added to.
  float* alpha;  // the slope with respect to its logarithm
  float* beta;
  float* q;
};
void unit_slopes(const Units& units, const UnitSlopes& slopes);

// For weights [from, to], with one number for each unit in a column.
void column_squares(ConstView weights, float* squares);
void cap_column_norms(View weights, float bound);
// The nearest weights that are not negative and sum to at most the bound.
void cap_column_sums(View weights, float bound);

}  // namespace helmholtz
