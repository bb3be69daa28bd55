// The element-wise passes of the energy hierarchy. A unit has the preactivation u and the output
// x = alpha f(u), and its derivative is alpha f'(u). Its upstream is what the layers above add to
// dE/dx, which is 1 + upstream. The adjoint of a quantity is the loss's gradient with respect to
// it.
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
  ConstView preactivation;
};

// Adds `beta` to the preactivation, and gives the derivative, and the output unless that has no
// rows.
void activate(Nonlinearity kind, const float* alpha, const float* beta, View preactivation,
              View derivative, View output);

// out = a * (offset + b)
void multiply_elements(ConstView a, ConstView b, float offset, View out);

// out += a * b
void add_products(ConstView a, ConstView b, View out);

// sums[r] += scale * <a[r], b[r]>
void add_row_products(ConstView a, ConstView b, double scale, std::span<double> sums);

// curvature = alpha f''(u) (1 + upstream)
void weighted_curvature(const Units& units, ConstView upstream, View curvature);

// out = alpha (f'(u) delta_adjoint - f''(u) squares), where `squares` is |du/dx_0|^2.
void upstream_adjoint(const Units& units, ConstView delta_adjoint, ConstView squares, View out);

// Replaces a preactivation's tangent by its adjoint, given that of the output's tangent:
// derivative * tangent_adjoint - 2 * curvature * tangent.
void tangent_adjoint_below(ConstView derivative, ConstView tangent_adjoint, ConstView curvature,
                           View tangent);

struct UnitAdjoints {
  ConstView upstream;
  ConstView squared_norm;        // |du/dx_0|^2
  ConstView derivative_adjoint;  // its part through the tangents
  ConstView output_adjoint;      // through the layer above
  ConstView output;
  View delta_adjoint;  // replaced by the preactivation's adjoint
  // Sums over the examples, which are added to.
  float* alpha;  // the adjoint of its logarithm
  float* beta;
  float* curvature_sums;
};
void unit_adjoints(const Units& units, const UnitAdjoints& adjoints);

// One leap of Hamiltonian dynamics in a mixture of two energies, the second a Gaussian's:
// momentum -= kick * gradient + pull * (points - centre), and then points += drift * momentum.
struct Leap {
  float kick;
  const float* pull;  // these two have one number for each column
  const float* centre;
  float drift;
};
void leap(const Leap& sizes, ConstView gradient, View momentum, View points);

// For weights [from, to], with one number for each unit in a column.
void column_squares(ConstView weights, float* squares);
void cap_column_norms(View weights, float bound);
// The nearest weights that are not negative and sum to at most the bound.
void cap_column_sums(View weights, float bound);

}  // namespace helmholtz
