#include "models/energy/score_matching.h"

#include <numeric>
#include <utility>

#include "math/rough_product.h"

namespace helmholtz {
namespace {

size_t count_probes(const Hierarchy& hierarchy, const EnergyBatch& batch) {
  if (hierarchy.layers.size() == 1) return 0;
  return batch.probes.empty() ? batch.points.cols : batch.probes.size();
}

void clear(Matrix& matrix, size_t rows, size_t cols) {
  matrix.reshape(rows, cols);
  matrix.fill_with_zeros();
}

Matrix squared(ConstView values) {
  Matrix result(values.rows, values.cols);
  multiply_elements(values, values, 0, result);
  return result;
}

Matrix mean_square_of_columns(ConstView values) {
  Matrix result(1, values.cols);
  column_squares(values, result[0]);
  for (float& value : result.view().row(0)) value /= float(values.rows);
  return result;
}

}  // namespace

Units ScoreMatching::units(const Hierarchy& hierarchy, size_t layer) const {
  return {hierarchy.layers[layer].kind, hierarchy.layers[layer].alpha,
          landscape_[layer].preactivation};
}

ConstView ScoreMatching::squares(size_t layer) const {
  const Matrix& norms = layers_[layer].squared_norm;
  return layer == 0 ? repeated_row(norms[0], rows_, norms.cols()) : norms;
}

void ScoreMatching::prepare(const Hierarchy& hierarchy, const EnergyBatch& batch) {
  rows_ = batch.points.rows;
  landscape_.ascend(hierarchy, batch.points, keeps_top_output);
  landscape_.descend(hierarchy, batch.points, batch.carried);
  layers_.resize(hierarchy.layers.size());
  for (size_t l = 0; l < layers_.size(); ++l) {
    Layer& layer = layers_[l];
    const size_t width = hierarchy.layers[l].weights.cols;
    for (Matrix* matrix : {&layer.curvature, &layer.tangent, &layer.output_tangent,
                           &layer.delta_adjoint, &layer.passed_adjoint})
      matrix->reshape(rows_, width);
    clear(layer.squared_norm, l == 0 ? 1 : rows_, width);
    if (l > 0) weighted_curvature(units(hierarchy, l), landscape_.upstream(l), layer.curvature);
  }
  column_squares(hierarchy.layers[0].weights, layers_[0].squared_norm[0]);
}

// Carries one direction of the input up through the layers. Returns the first layer's tangent,
// which for a unit vector is just a row of its weights.
ConstView ScoreMatching::push_tangent(const Hierarchy& hierarchy, const EnergyBatch& batch,
                                      size_t probe) {
  const ConstView weights = hierarchy.layers[0].weights;
  if (!batch.probes.empty()) multiply_roughly(batch.probes[probe], weights, layers_[0].tangent);
  const ConstView first_tangent =
      batch.probes.empty() ? repeated_row(weights[probe], rows_, weights.cols) : layers_[0].tangent;
  for (size_t l = 1; l < layers_.size(); ++l) {
    multiply_elements(landscape_[l - 1].derivative, l == 1 ? first_tangent : layers_[l - 1].tangent,
                      0, layers_[l - 1].output_tangent);
    multiply_roughly(layers_[l - 1].output_tangent, hierarchy.layers[l].weights,
                     layers_[l].tangent);
    add_products(layers_[l].tangent, layers_[l].tangent, layers_[l].squared_norm);
  }
  return first_tangent;
}

// Each term is a pass over the whole matrix, so those of a small batch wait to go together.
void ScoreMatching::add_weight_gradient(size_t layer, ConstView inputs, ConstView adjoints,
                                        bool last) {
  constexpr size_t kEnoughRows = 32;
  if (layer < first_trained_) return;
  Layer& own = layers_[layer];
  if (rows_ < kEnoughRows && inputs.cols * adjoints.cols > kLine * kLine) {
    own.waiting_inputs.append(inputs);
    own.waiting_adjoints.append(adjoints);
    if (!last && own.waiting_inputs.rows() < kEnoughRows) return;
    inputs = own.waiting_inputs;
    adjoints = own.waiting_adjoints;
  }
  multiply_roughly(transposed(inputs), adjoints, own.gradients.weights, -1 / float(rows_),
                   std::exchange(started_[layer], 1));
  own.waiting_inputs.reshape(0, inputs.cols);
  own.waiting_adjoints.reshape(0, adjoints.cols);
}

void ScoreMatching::pull_back_tangent(const Hierarchy& hierarchy, const EnergyBatch& batch,
                                      size_t probe, ConstView first_tangent) {
  ConstView tangent_adjoint = landscape_.zeros(layers_.size() - 1);
  for (size_t l = layers_.size() - 1; l > 0; --l) {
    Layer& below = layers_[l - 1];
    tangent_adjoint_below(landscape_[l].derivative, tangent_adjoint, layers_[l].curvature,
                          layers_[l].tangent);
    add_weight_gradient(l, below.output_tangent, layers_[l].tangent);
    if (l == first_trained_) return;
    multiply_roughly(layers_[l].tangent, transposed(hierarchy.layers[l].weights),
                     below.output_tangent);
    tangent_adjoint = below.output_tangent;
    add_products(tangent_adjoint, l == 1 ? first_tangent : below.tangent, below.derivative_adjoint);
  }
  multiply_elements(landscape_[0].derivative, tangent_adjoint, 0, layers_[0].tangent);
  if (batch.probes.empty()) {
    clear(axis_, rows_, batch.points.cols);
    for (size_t r = 0; r < rows_; ++r) axis_[r][probe] = 1;
  }
  add_weight_gradient(0, batch.probes.empty() ? axis_ : batch.probes[probe], layers_[0].tangent);
}

std::vector<double> ScoreMatching::losses(const Hierarchy& hierarchy, const EnergyBatch& batch) {
  prepare(hierarchy, batch);
  for (size_t probe = 0; probe < count_probes(hierarchy, batch); ++probe)
    push_tangent(hierarchy, batch, probe);
  std::vector<double> result(
      rows_, batch.carried.rows > 0 ? 0 : -2.0 * hierarchy.epsilon * double(batch.points.cols));
  add_row_products(landscape_.gradient(), landscape_.gradient(), 0.5, result);
  weighted_curvature(units(hierarchy, 0), landscape_.upstream(0), layers_[0].curvature);
  for (size_t l = 0; l < layers_.size(); ++l)
    add_row_products(layers_[l].curvature, squares(l), -1, result);
  return result;
}

void ScoreMatching::find_gradients(const Hierarchy& hierarchy, const EnergyBatch& batch,
                                   size_t first_trained) {
  prepare(hierarchy, batch);
  const size_t top = layers_.size() - 1;
  first_trained_ = first_trained;
  started_.assign(layers_.size(), 0);
  for (size_t l = 0; l <= top; ++l) {
    Layer& layer = layers_[l];
    const ConstView weights = hierarchy.layers[l].weights;
    layer.gradients.weights.reshape(weights.rows, weights.cols);
    for (Matrix* sums : {&layer.gradients.alpha, &layer.gradients.beta, &layer.curvature_sums})
      clear(*sums, 1, weights.cols);
    if (l < top) clear(layer.derivative_adjoint, rows_, weights.cols);
  }
  for (size_t probe = 0; probe < count_probes(hierarchy, batch); ++probe) {
    pull_back_tangent(hierarchy, batch, probe, push_tangent(hierarchy, batch, probe));
  }

  // Up, against the pass that made the gradient.
  for (size_t l = 0; l <= top; ++l) {
    const ConstView from_below = l == 0 ? landscape_.gradient() : layers_[l - 1].passed_adjoint;
    multiply_roughly(from_below, hierarchy.layers[l].weights, layers_[l].delta_adjoint);
    add_weight_gradient(l, from_below, landscape_.delta(l));
    if (l < top)
      upstream_adjoint(units(hierarchy, l), layers_[l].delta_adjoint, squares(l),
                       layers_[l].passed_adjoint);
  }

  // Down, against the pass that made the activities.
  for (size_t l = top + 1; l-- > first_trained;) {
    Layer& layer = layers_[l];
    const auto unless_top = [&](const Matrix& matrix) {
      return l == top ? landscape_.zeros(l) : matrix;
    };
    unit_adjoints(
        units(hierarchy, l),
        {landscape_.upstream(l), squares(l), unless_top(layer.derivative_adjoint),
         unless_top(layer.passed_adjoint), unless_top(landscape_[l].output), layer.delta_adjoint,
         layer.gradients.alpha[0], layer.gradients.beta[0], layer.curvature_sums[0]});
    add_weight_gradient(l, l == 0 ? batch.points : landscape_[l - 1].output, layer.delta_adjoint,
                        true);
    if (l > first_trained)
      multiply_roughly(layer.delta_adjoint, transposed(hierarchy.layers[l].weights),
                       layers_[l - 1].passed_adjoint);
    for (size_t c = 0; c < layer.delta_adjoint.cols(); ++c) {
      layer.gradients.alpha[0][c] /= -float(rows_);
      layer.gradients.beta[0][c] /= -float(rows_);
      layer.curvature_sums[0][c] *= 2 / float(rows_);
    }
  }
  const ConstView weights = hierarchy.layers[0].weights;
  add_products(weights, repeated_row(layers_[0].curvature_sums[0], weights.rows, weights.cols),
               layers_[0].gradients.weights);
}

double ScoreMatching::epsilon_gradient(ConstView points) const {
  std::vector<double> products(rows_);
  add_row_products(landscape_.gradient(), points, 2, products);
  return 2 * double(points.cols) - std::reduce(products.begin(), products.end()) / double(rows_);
}

ScoreMatching::Gradients fisher_diagonal(const Landscape& landscape, size_t layer,
                                         ConstView inputs) {
  const ConstView delta = landscape.delta(layer);
  Matrix weighted(delta.rows, delta.cols);
  multiply_elements(landscape[layer].output, landscape.upstream(layer), 1, weighted);
  ScoreMatching::Gradients fisher{Matrix(inputs.cols, delta.cols), mean_square_of_columns(weighted),
                                  mean_square_of_columns(delta)};
  multiply(transposed(squared(inputs)), squared(delta), fisher.weights, 1 / float(delta.rows));
  return fisher;
}

}  // namespace helmholtz
