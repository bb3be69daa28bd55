#include "models/energy/learning_layer.h"

#include <cmath>

#include "math/dense.h"
#include "models/optimizer.h"

namespace helmholtz {

constexpr double kGaussianEpsilon = 0.25;  // and more

void Stepper::step(View values, ConstView gradient, ConstView fisher, bool penalised) const {
  Update update = plan_update(settings, rate, earlier);
  if (settings.kind == Optimizer::natural) {
    const std::span<float> mean(values.data + 2 * moment_distance, values.with_padding().size());
    const float total = blend(mean, fisher.data, update.second_decay);
    update.damping = std::max(0.01F * total / float(values.rows * values.cols), 1e-30F);
  }
  apply_update(penalised ? with_penalties(update, settings, rate) : update, values, gradient,
               moment_distance);
}

void Stepper::step_positive(View values, View gradient, ConstView fisher, float floor) const {
  for (size_t c = 0; c < values.cols; ++c) {
    const float excess = std::max(values[0][c] - floor, 1e-6F);
    gradient[0][c] *= excess / values[0][c];
    values[0][c] = std::log(excess);
  }
  step(values, gradient, fisher);
  for (float& value : values.row(0)) value = floor + std::exp(value);
}

LearningLayer::LearningLayer(const Settings& settings, size_t index, State& state)
    : settings_(energy_of(settings)),
      seed_(settings.model.seed),
      index_(index),
      kind_(settings_.nonlinearity[index]),
      constraint_(settings_.constraint[index]),
      weights_(state[layer_array(index, "weights")]),
      alpha_(state[layer_array(index, "alpha")]),
      beta_(state[layer_array(index, "beta")]),
      mean_(state[internal_array(index, "input_mean")]),
      scale_(state[internal_array(index, "input_scale")].data) {}

// Non-negative weights are meant for inputs that start at zero.
bool LearningLayer::standardises() const {
  return index_ > 0 && settings_.nonlinearity[index_ - 1] == Nonlinearity::asinh &&
         constraint_.kind != Constraint::Kind::sum;
}

void LearningLayer::measure(ConstView inputs) {
  // Centring shows up in beta, which a Student-t layer has only in greedy training.
  const bool centres = kind_ == Nonlinearity::asinh || settings_.training == Training::greedy;
  double variance = 0;
  for (size_t c = 0; c < inputs.cols; ++c) {
    double sum = 0;
    double squares = 0;
    for (size_t r = 0; r < inputs.rows; ++r) {
      sum += inputs[r][c];
      squares += double(inputs[r][c]) * inputs[r][c];
    }
    const double mean = centres ? sum / double(inputs.rows) : 0;
    mean_[0][c] = float(mean);
    variance += (squares / double(inputs.rows) - mean * mean) / double(inputs.cols);
  }
  *scale_ = float(std::sqrt(std::max(variance, 1e-12)));
}

void LearningLayer::start(ConstView inputs) {
  *scale_ = 1;
  if (standardises()) measure(inputs);
  Stream(seed_, Purpose::initial_weights, 0, index_).fill_normal(weights_);
  const bool pools = constraint_.kind == Constraint::Kind::sum;
  if (pools) {  // each unit starts from an input of its own, and a little of all others
    for (float& weight : weights_.with_padding())
      weight = 3 * std::abs(weight) / float(std::max<size_t>(weights_.rows, 100));
    for (size_t c = 0; c < weights_.cols; ++c) weights_[c % weights_.rows][c] += 0.5F;
  } else {
    copy_rows(orthonormalised(weights_), weights_);
    const bool orthogonal = constraint_.kind == Constraint::Kind::orthogonal;
    Floats squares(padded(weights_.cols));
    column_squares(weights_, squares.data());
    for (size_t r = 0; r < weights_.rows; ++r) {
      for (size_t c = 0; c < weights_.cols; ++c) {
        weights_[r][c] *= orthogonal ? float(constraint_.bound) : 1 / std::sqrt(squares[c]);
      }
    }
  }
  const bool student = kind_ == Nonlinearity::student_t;
  const float first_alpha =
      student ? std::min(1.5F, 1.5F * float(weights_.rows) / float(weights_.cols)) : 1;
  std::ranges::fill(alpha_.row(0), index_ == 0 ? first_alpha : (pools ? 0.3F : 0.1F));
  std::ranges::fill(beta_.row(0), student || pools ? 0.0F : -1.0F);
  // Where epsilon's Gaussian already fits the data, the units start faint and spread over it.
  if (settings_.objective == Objective::likelihood && settings_.epsilon >= kGaussianEpsilon) {
    if (index_ == 0) std::ranges::fill(alpha_.row(0), first_alpha * (student ? 0.1F : 0.03F));
    if (!pools) Stream(seed_, Purpose::initial_weights, 1, index_).fill_normal(beta_);
  }
  constrain();
  to_raw();
}

void LearningLayer::shift_beta(float sign) { multiply(mean_, weights_, beta_, sign, 1); }

void LearningLayer::to_raw() {
  if (!standardises()) return;
  for (float& weight : weights_.with_padding()) weight *= 1 / *scale_;
  shift_beta(-1);
}

void LearningLayer::to_standard() {
  shift_beta(1);
  const float scale = *scale_;
  for (float& weight : weights_.with_padding()) weight *= scale;
}

Matrix LearningLayer::standardised(ConstView inputs) const {
  Matrix result(inputs.rows, inputs.cols);
  for (size_t r = 0; r < inputs.rows; ++r) {
    for (size_t c = 0; c < inputs.cols; ++c) result[r][c] = (inputs[r][c] - mean_[0][c]) / *scale_;
  }
  return result;
}

void LearningLayer::learn(ScoreMatching::Gradients& gradients,
                          const ScoreMatching::Gradients& fisher, const Stepper& stepper) {
  if (standardises()) {
    to_standard();
    multiply(transposed(mean_), gradients.beta, gradients.weights, -1 / *scale_, 1 / *scale_);
  }
  stepper.step(weights_, gradients.weights, fisher.weights, true);
  // Without epsilon, a square layer has a density only while every alpha is above a half.
  const bool bounded = index_ == 0 && settings_.epsilon == 0 && weights_.rows == weights_.cols;
  stepper.step_positive(alpha_, gradients.alpha, fisher.alpha, bounded ? 0.5F : 0);
  if (kind_ == Nonlinearity::asinh || settings_.objective == Objective::likelihood)
    stepper.step(beta_, gradients.beta, fisher.beta);
  constrain();
  to_raw();
}

void LearningLayer::constrain() {
  const auto bound = float(constraint_.bound);
  if (constraint_.kind == Constraint::Kind::norm) cap_column_norms(weights_, bound);
  if (constraint_.kind == Constraint::Kind::sum) cap_column_sums(weights_, bound);
  if (constraint_.kind != Constraint::Kind::orthogonal) return;
  // One step of the Newton-Schulz iteration, which is enough after a small change.
  gram_.reshape(weights_.cols, weights_.cols);
  previous_.reshape(weights_.rows, weights_.cols);
  copy_rows(weights_, previous_);
  multiply(transposed(previous_), previous_, gram_);
  multiply(previous_, gram_, weights_, -0.5F / (bound * bound), 1.5F);
}

}  // namespace helmholtz
