#include "models/energy/maximum_likelihood.h"

#include <numeric>

#include "math/log_sum.h"

namespace helmholtz {

namespace {

constexpr const char* kChainsArray = "internal/chains/points";
constexpr const char* kChainLevelsArray = "internal/chains/levels";  // log weight + energy
constexpr const char* kChainStepArray = "internal/chains/step";
// Of a log weight, for each step. With weights that never fade, the chains in a false mode die out
// as soon as it is a little suppressed, and it then grows back unseen.
constexpr double kMemory = 0.9;
constexpr double kFewestEffective = 0.5;  // a share of the chains, below which they are resampled

}  // namespace

std::vector<Array> chain_arrays(size_t chains, size_t dimensions) {
  return {{kChainsArray, {{"chains", chains}, {"units0", dimensions}}, Array::Role::per_shard},
          {kChainLevelsArray, {{"chains", chains}}, Array::Role::per_shard},
          {kChainStepArray, {}, Array::Role::per_shard}};
}

void MaximumLikelihood::start_chains(const Hierarchy& hierarchy, ConstView rows, State& state) {
  const View points = state[kChainsArray];
  for (size_t c = 0; c < points.rows; ++c) std::ranges::copy(rows.row(c % rows.rows), points[c]);
  Landscape landscape;
  landscape.ascend(hierarchy, points, true);
  std::ranges::copy(landscape.energies(hierarchy, points), state[kChainLevelsArray].data);
  *state[kChainStepArray].data = 0.3F;
}

// Returns the chains' weights, which sum to 1.
std::vector<double> MaximumLikelihood::advance_chains(const Hierarchy& hierarchy, ConstView rows,
                                                      State& state, Stream& stream) {
  const View persistent = state[kChainsArray];
  float* levels = state[kChainLevelsArray].data;
  float& step = *state[kChainStepArray].data;
  const size_t count = persistent.rows;
  chains_.start(hierarchy, DiagonalGaussian::unit(rows.cols), persistent);
  chains_.step = step;

  std::vector<double> log_weights(count);
  LogSum total;
  for (size_t c = 0; c < count; ++c)
    total.add(log_weights[c] = kMemory * (levels[c] - chains_.energy(c, 1)));
  for (double& log_weight : log_weights) log_weight -= total.log();
  if (total.effective_samples() < kFewestEffective * double(count)) {
    chains_.resample(log_weights, count, stream);
    std::ranges::fill(log_weights, -std::log(count));
  }

  chains_.jump(rows, 1, stream);
  chains_.move(1, stream);
  step = chains_.step;
  copy_rows(chains_.points(), persistent);
  for (size_t c = 0; c < count; ++c) {
    levels[c] = float(log_weights[c] + chains_.energy(c, 1));
    log_weights[c] = std::exp(log_weights[c]);
  }
  return log_weights;
}

void MaximumLikelihood::find_gradients(const Hierarchy& hierarchy, ConstView rows, State& state,
                                       Stream& stream) {
  const std::vector<double> chain_weights = advance_chains(hierarchy, rows, state, stream);
  const size_t count = rows.rows;
  points_.reshape(2 * count, rows.cols);
  copy_rows(chains_.points(), points_.view().slice(0, count));
  copy_rows(rows, points_.view().slice(count, count));
  signs_.reshape(1, 2 * count);
  std::ranges::copy(chain_weights, signs_[0]);
  std::fill_n(signs_[0] + count, count, -1 / float(count));
  landscape_.ascend(hierarchy, points_, true);
  landscape_.descend(hierarchy, points_);

  // dE/dW = inputs^T delta, dE/dbeta = delta, and dE/d log alpha = output (1 + upstream).
  gradients_.resize(hierarchy.layers.size());
  for (size_t l = 0; l < gradients_.size(); ++l) {
    auto& [weights, alpha, beta] = gradients_[l];
    const ConstView inputs = l == 0 ? points_ : landscape_[l - 1].output;
    const ConstView delta = landscape_.delta(l);
    weights.reshape(inputs.cols, delta.cols);
    alpha.reshape(1, delta.cols);
    beta.reshape(1, delta.cols);
    scratch_.reshape(delta.rows, delta.cols);
    for (size_t r = 0; r < delta.rows; ++r)
      std::ranges::transform(delta.row(r), scratch_[r],
                             [sign = signs_[0][r]](float value) { return sign * value; });
    multiply(transposed(inputs), scratch_, weights);
    multiply(signs_, delta, beta);
    multiply_elements(landscape_[l].output, landscape_.upstream(l), 1, scratch_);
    multiply(signs_, scratch_, alpha);
  }
  std::vector<double> terms(points_.rows());
  add_row_products(points_, points_, hierarchy.epsilon, terms);
  epsilon_gradient_ = std::transform_reduce(terms.begin(), terms.end(), signs_[0], 0.0);
}

}  // namespace helmholtz
