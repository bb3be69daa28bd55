// The energy hierarchy in float64. It shares no derivative with the product: those in space come
// from Taylor series, and those in the parameters from a complex step.
#pragma once

#include <complex>
#include <functional>
#include <vector>

namespace helmholtz::reference {

using Number = std::complex<double>;
using Numbers = std::vector<Number>;

// A value with its first two derivatives along one direction.
struct Jet {
  Number value, slope = 0, curve = 0;

  Jet operator+(const Jet& o) const { return {value + o.value, slope + o.slope, curve + o.curve}; }
  Jet operator*(const Jet& o) const {
    return {value * o.value, slope * o.value + value * o.slope,
            curve * o.value + 2.0 * slope * o.slope + value * o.curve};
  }
  Jet through(Number f, Number first, Number second) const {
    return {f, first * slope, second * slope * slope + first * curve};
  }
};
using Jets = std::vector<Jet>;

// Expanded about the real part, since the library's complex functions lose a tiny imaginary one.
inline Jet log(const Jet& x) {
  return x.through({std::log(x.value.real()), x.value.imag() / x.value.real()}, 1.0 / x.value,
                   -1.0 / (x.value * x.value));
}
inline Jet asinh(const Jet& x) {
  const Number root = std::sqrt(1.0 + x.value * x.value);
  return x.through({std::asinh(x.value.real()), x.value.imag() / root.real()}, 1.0 / root,
                   -x.value / (root * root * root));
}
inline Jet sinh(const Jet& x) {
  return x.through(std::sinh(x.value), std::cosh(x.value), std::sinh(x.value));
}

struct PlainLayer {
  bool student = false;
  std::vector<Numbers> weights;  // [to][from]
  Numbers alpha, beta;

  Jets operator()(const Jets& x) const {
    Jets out;
    for (size_t i = 0; i < alpha.size(); ++i) {
      Jet u{beta[i]};
      for (size_t j = 0; j < x.size(); ++j) u = u + Jet{weights[i][j]} * x[j];
      out.push_back(Jet{alpha[i]} * (student ? log(Jet{1} + u * u) : asinh(u)));
    }
    return out;
  }

  // For a square asinh layer: its input, by elimination, and log |det dx/dinput|.
  std::pair<Jets, Jet> undo(const Jets& x) const {
    std::vector<Numbers> matrix = weights;
    Jets sides;
    Jet log_determinant{0};
    for (size_t i = 0; i < x.size(); ++i) {
      const Jet u = sinh(x[i] * Jet{1.0 / alpha[i]});
      sides.push_back(u + Jet{-beta[i]});
      log_determinant = log_determinant + log(Jet{alpha[i]}) + Jet{-0.5} * log(Jet{1} + u * u);
    }
    for (size_t i = 0; i < x.size(); ++i) {
      log_determinant = log_determinant + Jet{std::log(std::abs(matrix[i][i]))};
      for (size_t r = 0; r < x.size(); ++r) {
        const Number factor = r == i ? 0 : -matrix[r][i] / matrix[i][i];
        for (size_t c = 0; c < x.size(); ++c) matrix[r][c] += factor * matrix[i][c];
        sides[r] = sides[r] + Jet{factor} * sides[i];
      }
    }
    for (size_t i = 0; i < x.size(); ++i) sides[i] = sides[i] * Jet{1.0 / matrix[i][i]};
    return {sides, log_determinant};
  }
};

struct PlainHierarchy {
  std::vector<PlainLayer> layers;
  Number epsilon;

  // Of the layers from `first` up, at that layer's input.
  Jet outputs(Jets x, size_t first) const {
    Jet sum{0};
    for (size_t l = first; l < layers.size(); ++l) {
      for (const Jet& output : x = layers[l](x)) sum = sum + output;
    }
    return sum;
  }

  // The energy of everything under layer `first`, carried into that layer's input.
  Jet carried(const Jets& x, size_t first) const {
    Jet sum{0};
    for (const Jet& value : x) sum = sum + (first == 0 ? Jet{epsilon} * value * value : value);
    if (first == 0) return sum;
    const auto [below, log_determinant] = layers[first - 1].undo(x);
    return sum + log_determinant + carried(below, first - 1);
  }
};

using Field = std::function<Jet(const Jets&)>;

inline Jet along(const Field& field, const Numbers& point, const std::vector<double>& direction) {
  Jets x;
  for (size_t i = 0; i < point.size(); ++i) x.push_back({point[i], direction[i]});
  return field(x);
}

struct Local {
  Number value;
  Numbers gradient;
  Number laplacian = 0;
  Number half_square = 0;  // of the gradient
};

inline Local examine(const Field& field, const Numbers& point) {
  Local local;
  for (size_t i = 0; i < point.size(); ++i) {
    std::vector<double> axis(point.size());
    axis[i] = 1;
    const Jet jet = along(field, point, axis);
    local.value = jet.value;
    local.gradient.push_back(jet.slope);
    local.laplacian += jet.curve;
    local.half_square += jet.slope * jet.slope / 2.0;
  }
  return local;
}

inline double slope_of(const std::function<Number()>& function, Number& parameter) {
  constexpr double kStep = 1e-30;
  parameter.imag(kStep);
  const double slope = function().imag() / kStep;
  parameter.imag(0);
  return slope;
}

}  // namespace helmholtz::reference
