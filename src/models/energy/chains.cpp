#include "models/energy/chains.h"

#include <numbers>

#include "core/figures.h"
#include "math/log_sum.h"
#include "math/nearest.h"

namespace helmholtz {
namespace {

constexpr size_t kLeaps = 8;
constexpr double kWantedAcceptance = 0.75;
// Steps of many sizes serve both the narrow and the wide parts of a density, and cannot keep
// returning to where they began.
constexpr double kStepRange = 4;

}  // namespace

DiagonalGaussian DiagonalGaussian::unit(size_t dimensions) {
  DiagonalGaussian gaussian{Matrix(1, dimensions), Matrix(1, dimensions)};
  std::ranges::fill(gaussian.precision.view().row(0), 1.0F);
  return gaussian;
}

DiagonalGaussian DiagonalGaussian::fitted_to(ConstView points) {
  DiagonalGaussian gaussian = unit(points.cols);
  for (size_t c = 0; c < points.cols; ++c) {
    Tally column(1);
    for (size_t r = 0; r < points.rows; ++r) column.add_example(std::array{double(points[r][c])});
    gaussian.mean[0][c] = float(column.mean(0));
    gaussian.precision[0][c] =
        float(1 / std::max(std::pow(column.standard_error(0), 2) * column.count(), 1e-12));
  }
  return gaussian;
}

Matrix DiagonalGaussian::draw(size_t count, Stream& stream) const {
  Matrix points(count, mean.cols());
  stream.fill_normal(points);
  for (size_t r = 0; r < count; ++r) {
    for (size_t c = 0; c < points.cols(); ++c)
      points[r][c] = mean[0][c] + points[r][c] / std::sqrt(precision[0][c]);
  }
  return points;
}

double DiagonalGaussian::log_partition() const {
  double sum = 0;
  for (const double value : precision.view().row(0))
    sum += std::log(2 * std::numbers::pi / value) / 2;
  return sum;
}

void Chains::start(const Hierarchy& hierarchy, const DiagonalGaussian& base, ConstView points) {
  hierarchy_ = hierarchy;
  base_ = base;
  landscape_.fix_weights(hierarchy);
  place(points);
}

void Chains::place(ConstView points) {
  for (Matrix* matrix : {&here_.points, &trial_.points, &gradient_, &momentum_, &scratch_})
    matrix->reshape(points.rows, points.cols);
  copy_rows(points, here_.points);
  measure(here_);
  copy_rows(landscape_.gradient(), gradient_);
}

// It leaves the gradient in the landscape.
void Chains::measure(Position& position) {
  const ConstView points = position.points;
  landscape_.ascend(hierarchy_, points, true);
  landscape_.descend(hierarchy_, points);
  position.model = landscape_.energies(hierarchy_, points);
  position.base.assign(points.rows, 0);
  for (size_t r = 0; r < points.rows; ++r) {
    const float* mean = base_.mean[0];
    std::transform(points[r], points[r] + padded(points.cols), mean, scratch_[r], std::minus());
  }
  multiply_elements(scratch_, scratch_, 0, scratch_);
  add_row_products(scratch_, repeated_row(base_.precision[0], points.rows, points.cols), 0.5,
                   position.base);
}

// Metropolis's rule, for the trial that was measured last. Returns how many chains took it.
size_t Chains::accept(const std::vector<double>& other_gains, double mix, Stream& stream) {
  size_t accepted = 0;
  for (size_t c = 0; c < other_gains.size(); ++c) {
    const double gain = here_.energy(c, mix) - trial_.energy(c, mix) + other_gains[c];
    const double uniform = stream.uniform();
    if (!(gain >= 0 || (gain > -30 && uniform < std::exp(gain))) || !std::isfinite(gain)) continue;
    std::ranges::copy(trial_.points.view().row(c), here_.points[c]);
    std::ranges::copy(landscape_.gradient().row(c), gradient_[c]);
    here_.base[c] = trial_.base[c];
    here_.model[c] = trial_.model[c];
    ++accepted;
  }
  return accepted;
}

void Chains::move(double mix, Stream& stream, double agility) {
  stream.fill_normal(momentum_);
  std::vector<double> kinetic_gains(momentum_.rows());
  add_row_products(momentum_, momentum_, 0.5, kinetic_gains);
  const double size = step * std::pow(kStepRange, -stream.uniform());
  Matrix pull = base_.precision;
  const auto leap_by = [&](ConstView gradient, double kick, double drift) {
    for (size_t c = 0; c < pull.cols(); ++c)
      pull[0][c] = base_.precision[0][c] * float(kick * (1 - mix));
    leap({float(kick * mix), pull[0], base_.mean[0], float(drift)}, gradient, momentum_,
         trial_.points);
  };
  copy_rows(here_.points, trial_.points);
  leap_by(gradient_, size / 2, size);
  for (size_t leaps = 1; leaps < kLeaps; ++leaps) {
    landscape_.ascend(hierarchy_, trial_.points, false);
    landscape_.descend(hierarchy_, trial_.points);
    leap_by(landscape_.gradient(), size, size);
  }
  measure(trial_);
  leap_by(landscape_.gradient(), size / 2, 0);
  add_row_products(momentum_, momentum_, -0.5, kinetic_gains);
  const double accepted = double(accept(kinetic_gains, mix, stream)) / double(momentum_.rows());
  // Over all chains, so that no chain's step depends much on its own past.
  step *= float(std::exp(agility * (accepted - kWantedAcceptance)));
}

// Systematic resampling, in a random order so that any first chains are as good as the rest.
void Chains::resample(std::span<const double> log_weights, size_t count, Stream& stream) {
  LogSum total;
  for (const double log_weight : log_weights) total.add(log_weight);
  Matrix chosen;
  double due = stream.uniform();
  for (const uint32_t c :
       permutation(log_weights.size(), {stream.word(), Purpose::sampling, 1, 0})) {
    due += double(count) * std::exp(log_weights[c] - total.log());
    for (; due >= 1 && chosen.rows() < count; --due) chosen.append(points().row(c));
  }
  while (chosen.rows() < count) chosen.append(points().row(chosen.rows()));
  place(chosen);
}

void Chains::jump(ConstView landmarks, double mix, Stream& stream) {
  constexpr uint32_t kAnywhere = UINT32_MAX;
  const auto any_landmark = [&] { return stream.below(uint32_t(landmarks.rows)); };
  const std::vector<uint32_t> nearest = nearest_centres(here_.points, landmarks);
  std::vector<uint32_t> aims(nearest.size());
  for (size_t r = 0; r < aims.size(); ++r) {
    const bool darts = stream.below(4) > 0;
    const uint32_t from = darts ? nearest[r] : any_landmark();
    const uint32_t to = any_landmark();
    aims[r] = darts ? to : kAnywhere;
    for (size_t c = 0; c < landmarks.cols; ++c)
      trial_.points[r][c] = here_.points[r][c] + (landmarks[to][c] - landmarks[from][c]);
  }
  measure(trial_);
  const std::vector<uint32_t> reached = nearest_centres(trial_.points, landmarks);
  std::vector<double> gains(aims.size());
  for (size_t r = 0; r < aims.size(); ++r)
    gains[r] = aims[r] == kAnywhere || aims[r] == reached[r] ? 0 : -HUGE_VAL;
  accept(gains, mix, stream);
}

}  // namespace helmholtz
