#include "models/energy/landscape.h"

#include "math/rough_product.h"
#include "math/thin_product.h"

namespace helmholtz {

void Landscape::fix_weights(const Hierarchy& hierarchy) {
  panels_.clear();
  for (const Hierarchy::Layer& layer : hierarchy.layers)
    panels_.push_back({pack_panels(layer.weights), pack_panels(transposed(layer.weights))});
}

Operand Landscape::weights(const Hierarchy& hierarchy, size_t layer, bool flipped) const {
  Operand operand(hierarchy.layers[layer].weights, flipped);
  if (!panels_.empty()) operand.panels = panels_[layer][flipped ? 1 : 0];
  return operand;
}

void Landscape::ascend(const Hierarchy& hierarchy, ConstView points, bool for_energies) {
  layers_.resize(hierarchy.layers.size());
  size_t widest = points.cols;
  for (size_t l = 0; l < layers_.size(); ++l) {
    const Hierarchy::Layer& parameters = hierarchy.layers[l];
    Layer& layer = layers_[l];
    const size_t width = parameters.weights.cols;
    layer.preactivation.reshape(points.rows, width);
    layer.derivative.reshape(points.rows, width);
    layer.output.reshape(for_energies || l + 1 < layers_.size() ? points.rows : 0, width);
    (for_energies ? multiply : multiply_roughly)(l == 0 ? points : layers_[l - 1].output,
                                                 weights(hierarchy, l, false), layer.preactivation,
                                                 1, 0);
    activate(parameters.kind, parameters.alpha, parameters.beta, layer.preactivation,
             layer.derivative, layer.output);
    widest = std::max(widest, width);
  }
  constants_.reshape(3, widest);
  std::fill_n(constants_[1], widest, 1.0F);
  std::fill_n(constants_[2], widest, 2 * hierarchy.epsilon);
}

void Landscape::descend(const Hierarchy& hierarchy, ConstView points, ConstView carried) {
  for (size_t l = layers_.size() - 1; l-- > 0;) {
    Layer& layer = layers_[l];
    layer.upstream.reshape(points.rows, layer.preactivation.cols());
    layer.delta.reshape(points.rows, layer.preactivation.cols());
    multiply_roughly(delta(l + 1), weights(hierarchy, l + 1, true), layer.upstream);
    multiply_elements(layer.derivative, layer.upstream, 1, layer.delta);
  }
  gradient_.reshape(points.rows, points.cols);
  multiply_roughly(delta(0), weights(hierarchy, 0, true), gradient_);
  add_products(carried.rows > 0 ? carried : points, constant(carried.rows > 0 ? 1 : 2, points),
               gradient_);
}

std::vector<double> Landscape::energies(const Hierarchy& hierarchy, ConstView points) const {
  std::vector<double> sums(points.rows);
  add_row_products(points, points, hierarchy.epsilon, sums);
  for (const Layer& layer : layers_)
    add_row_products(layer.output, constant(1, layer.output), 1, sums);
  return sums;
}

Propagation::Propagation(Hierarchy lower) : lower_(std::move(lower)) {
  for (const Hierarchy::Layer& layer : lower_.layers)
    inverses_.push_back(transpose(pseudo_inverse(layer.weights)));
}

// A square layer maps x to y = alpha asinh(u), with u = x W + beta. The density of y is that of x
// over the Jacobian, so the energy gains the logarithm of each unit's derivative, and y's own sum:
//
//     dE/dy = 1 + (dE/dx W^-T - u / (1 + u^2)) / derivative
void Propagation::carry(ConstView points) {
  landscape_.ascend(lower_, points, true);
  gradient_.reshape(points.rows, points.cols);
  solved_.reshape(points.rows, points.cols);
  for (size_t l = 0; l < lower_.layers.size(); ++l) {
    multiply(l == 0 ? points : gradient_, inverses_[l], solved_, l == 0 ? 2 * lower_.epsilon : 1);
    for (size_t r = 0; r < points.rows; ++r) {
      const float* u = landscape_[l].preactivation[r];
      const float* derivative = landscape_[l].derivative[r];
      const float* solved = solved_[r];
      float* out = gradient_[r];
      for (size_t c = 0; c < points.cols; ++c)
        out[c] = 1 + (solved[c] - u[c] / (1 + u[c] * u[c])) / derivative[c];
    }
  }
}

}  // namespace helmholtz
