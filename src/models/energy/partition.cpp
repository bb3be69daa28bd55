#include "models/energy/partition.h"

#include <numbers>

#include "math/log_sum.h"

namespace helmholtz {
namespace {

constexpr size_t kChainsInBlock = 64;
constexpr size_t kMostBlocksEachWay = 32;
constexpr size_t kFirstTemperatures = 1000;  // with fewer, both directions can miss one mode

struct MeanWeight {
  double log;
  double error;  // of that logarithm
  double effective_chains;
};

// Each block has the logarithm of its total weight, and its effective number of chains.
MeanWeight pool_blocks(std::span<const double> numbers, size_t chains) {
  LogSum weights;
  LogSum squares;
  for (size_t at = 0; at < numbers.size(); at += 2) {
    weights.add(numbers[at]);
    squares.add(2 * numbers[at] - std::log(numbers[at + 1]));
  }
  const double effective = std::exp(2 * weights.log() - squares.log());
  return {weights.log() - std::log(chains),
          std::sqrt(std::max(0.0, 1 / effective - 1 / double(chains))), effective};
}

}  // namespace

std::optional<double> exact_log_partition(const Hierarchy& hierarchy) {
  const Hierarchy::Layer& layer = hierarchy.layers[0];
  if (hierarchy.layers.size() > 1 || hierarchy.epsilon != 0 ||
      layer.weights.rows != layer.weights.cols)
    return std::nullopt;
  double sum = -log_abs_determinant(layer.weights);
  for (const double alpha : std::span(layer.alpha, layer.weights.cols)) {
    sum += std::log(std::numbers::pi) / 2 + std::lgamma(alpha - 0.5) - std::lgamma(alpha);
  }
  return sum;
}

PartitionEstimator::PartitionEstimator(Hierarchy hierarchy, ConstView rows, uint64_t seed,
                                       const EvaluationRequest& request)
    : hierarchy_(std::move(hierarchy)),
      rows_(rows),
      seed_(seed),
      chains_(request.samples),
      blocks_each_way_(std::min(divide_up(chains_, kChainsInBlock), kMostBlocksEachWay)) {
  if (request.annealing_steps > 0) temperatures_ = {request.annealing_steps};
  for (size_t count = kFirstTemperatures;
       request.annealing_steps == 0 && count <= request.most_annealing_steps; count *= 4)
    temperatures_.push_back(count);
}

std::array<double, 2> PartitionEstimator::measure(size_t block, const StopRequest& stop) {
  if (!terrain_) {
    Terrain terrain = explore(hierarchy_, rows_, {seed_, Purpose::annealing, 1, 0}, stop);
    if (stop()) return {};
    terrain_ = std::move(terrain);
  }
  const size_t temperatures = temperatures_[block / blocks_in_round()];
  const size_t part = block % blocks_each_way_;
  const size_t first = chains_ * part / blocks_each_way_;
  const size_t count = chains_ * (part + 1) / blocks_each_way_ - first;
  const Stream stream(seed_, Purpose::annealing, 0, block);
  std::vector<double> log_weights;
  if (block % blocks_in_round() < blocks_each_way_) {
    log_weights = anneal_forwards(hierarchy_, *terrain_, count, temperatures, stream, stop);
  } else {
    const ConstView all = rows_.rows > 0 ? rows_ : terrain_->landmarks;
    Matrix starts;
    for (size_t c = first; c < first + count; ++c) starts.append(all.row(c * all.rows / chains_));
    log_weights = anneal_backwards(hierarchy_, *terrain_, starts, temperatures, stream, stop);
  }
  LogSum weights;
  for (const double log_weight : log_weights) weights.add(log_weight);
  return {weights.log(), weights.effective_samples()};
}

Partition PartitionEstimator::conclude(std::span<const double> numbers) const {
  const size_t each_way = 2 * blocks_each_way_;
  size_t round = rounds() - 1;
  while (round > 0 && numbers[(round + 1) * 2 * each_way - 1] == 0) --round;
  const MeanWeight forward = pool_blocks(numbers.subspan(2 * round * each_way, each_way), chains_);
  const MeanWeight backward =
      pool_blocks(numbers.subspan((2 * round + 1) * each_way, each_way), chains_);
  Partition found{forward.log, -backward.log};
  found.low = std::min(found.forward - 2 * forward.error, found.backward - 2 * backward.error);
  found.high = std::max(found.forward + 2 * forward.error, found.backward + 2 * backward.error);
  if (std::isnan(found.forward + found.backward)) found.low = found.high = kNotANumber;
  found.effective_chains = forward.effective_chains;
  found.temperatures = double(temperatures_[round]);
  // A few chains that carry all the weight say nothing of their own error.
  const double tolerance = 0.1 + 0.01 * double(hierarchy_.dimensions());
  const double gap = std::abs(found.backward - found.forward);
  const bool enough = std::min(forward.effective_chains, backward.effective_chains) >=
                      std::max(4.0, double(chains_) / 8);
  if (!(gap <= tolerance && enough && std::max(forward.error, backward.error) <= tolerance))
    return found;
  found.value = (found.forward + found.backward) / 2;
  found.error = std::hypot(std::hypot(forward.error, backward.error), gap) / 2;
  return found;
}

}  // namespace helmholtz
