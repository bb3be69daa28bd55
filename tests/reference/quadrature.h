// Integrals of exp(-E) over the plane, for a hierarchy of two dimensions, in float64.
#pragma once

#include <cmath>
#include <functional>
#include <vector>

#include "math/log_sum.h"
#include "models/energy/hierarchy.h"

namespace helmholtz::reference {

inline double plain_energy(const Hierarchy& hierarchy, double x, double y) {
  double energy = hierarchy.epsilon * (x * x + y * y);
  std::vector<double> below{x, y};
  for (const Hierarchy::Layer& layer : hierarchy.layers) {
    std::vector<double> outputs(layer.weights.cols);
    for (size_t i = 0; i < outputs.size(); ++i) {
      double u = layer.beta[i];
      for (size_t j = 0; j < below.size(); ++j) u += below[j] * layer.weights[j][i];
      outputs[i] =
          layer.alpha[i] * (layer.kind == Nonlinearity::asinh ? std::asinh(u) : std::log1p(u * u));
      energy += outputs[i];
    }
    below = std::move(outputs);
  }
  return energy;
}

// The logarithm of the integral over the points that `counts`. The grid is even in asinh(x), so
// that it reaches out to 10,000.
inline double log_integral(const Hierarchy& hierarchy, int points = 800,
                           const std::function<bool(double, double)>& counts = {}) {
  const double step = 20.0 / points;
  LogSum sum;
  for (int i = 0; i < points; ++i) {
    const double s = (i + 0.5) * step - 10;
    for (int j = 0; j < points; ++j) {
      const double t = (j + 0.5) * step - 10;
      if (counts && !counts(std::sinh(s), std::sinh(t))) continue;
      sum.add(std::log(std::cosh(s) * std::cosh(t) * step * step) -
              plain_energy(hierarchy, std::sinh(s), std::sinh(t)));
    }
  }
  return sum.log();
}

}  // namespace helmholtz::reference
