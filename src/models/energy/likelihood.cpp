#include "models/energy/likelihood.h"

#include <cmath>
#include <memory>
#include <numbers>

#include "math/dense.h"
#include "math/log_sum.h"
#include "models/energy/annealing.h"
#include "models/energy/score_matching.h"

namespace helmholtz {
namespace {

constexpr size_t kBlockRows = 96;
constexpr size_t kUsualTemperatures = 4000;
constexpr size_t kMostChainBlocks = 64;

// A tally's quantities are the loss, the energy, and then one for each block of chains. That one's
// sums are not over examples: they hold the block's log total weight and its effective size.
enum Sum : size_t { kLoss, kEnergy, kFirstChains };

struct Partition {
  double log;
  double error = 0;
  double effective_chains = kNotANumber;
};

Partition pool_chains(const Tally& total, size_t blocks, size_t chains) {
  LogSum weights;
  LogSum squares;
  for (size_t b = 0; b < blocks; ++b) {
    const double* sums = &total.sums[1 + 2 * (kFirstChains + b)];
    weights.add(sums[0]);
    squares.add(2 * sums[0] - std::log(sums[1]));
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

Evaluation plan_energy_evaluation(const Hierarchy& hierarchy, const Whitening& whitening,
                                  uint64_t seed, const Examples& examples,
                                  const EvaluationRequest& request) {
  const bool wants_likelihood = request.samples > 1;
  const std::optional<double> exact = wants_likelihood && request.annealing_steps == 0
                                          ? exact_log_partition(hierarchy)
                                          : std::nullopt;
  const size_t row_blocks = divide_up(request.rows, kBlockRows);
  const size_t chain_blocks =
      wants_likelihood && !exact ? std::min(divide_up(request.samples, 32), kMostChainBlocks) : 0;
  const size_t quantities = kFirstChains + chain_blocks;
  // With no dimension dropped and no compression, the density carries over to the data's own units.
  const bool invertible =
      whitening.matrix.rows() == whitening.matrix.cols() && whitening.contrast == 0;
  const double log_jacobian =
      wants_likelihood && invertible ? log_abs_determinant(whitening.matrix) : kNotANumber;

  const auto loss = std::make_shared<ScoreMatching>();
  loss->keeps_top_output = true;
  const auto measure = [=, &examples](uint64_t block, const StopRequest& stop) {
    Tally tally(quantities);
    if (block < row_blocks) {
      const ConstView points = examples.values.view().slice(
          block * kBlockRows, std::min(kBlockRows, request.rows - block * kBlockRows));
      const std::vector<double> losses = loss->losses(hierarchy, {points});
      const std::vector<double> energies = loss->landscape().energies(hierarchy, points);
      for (size_t r = 0; r < points.rows; ++r)
        tally.add_example(
            std::array{losses[r], energies[r] + examples.cost_offset(block * kBlockRows + r)});
      return tally;
    }
    const size_t b = block - row_blocks;
    const size_t chains =
        request.samples * (b + 1) / chain_blocks - request.samples * b / chain_blocks;
    const size_t temperatures =
        request.annealing_steps > 0 ? request.annealing_steps : kUsualTemperatures;
    LogSum weights;
    for (const double log_weight :
         anneal(hierarchy, chains, temperatures, {seed, Purpose::annealing, 0, b}, stop)
             .log_weights) {
      weights.add(log_weight);
    }
    tally.sums[1 + 2 * (kFirstChains + b)] = weights.log();
    tally.sums[2 + 2 * (kFirstChains + b)] = weights.effective_samples();
    return tally;
  };

  const auto conclude = [=](const Tally& total) {
    Figures figures{{"score_matching_loss", "", total.mean(kLoss)},
                    {"score_matching_loss_stderr", "", total.standard_error(kLoss)},
                    {"energy", "nats", total.mean(kEnergy)}};
    if (wants_likelihood) {
      const Partition partition =
          exact ? Partition{*exact} : pool_chains(total, chain_blocks, request.samples);
      const double likelihood = -total.mean(kEnergy) - partition.log;
      figures.insert(figures.end(), {{"log_likelihood", "nats", likelihood},
                                     {"log_likelihood_stderr", "nats",
                                      std::hypot(total.standard_error(kEnergy), partition.error)},
                                     {"log_partition", "nats", partition.log},
                                     {"log_partition_stderr", "nats", partition.error}});
      if (invertible)
        figures.push_back({"log_likelihood_of_raw_data", "nats", likelihood + log_jacobian});
      if (!exact) figures.push_back({"effective_samples", "", partition.effective_chains});
    }
    figures.push_back({"examples", "", total.count()});
    return figures;
  };
  Evaluation evaluation{
      row_blocks + chain_blocks, quantities, request.rows, kBlockRows, measure, conclude};
  evaluation.remarks = {
      {"likelihood_method",
       exact ? "closed form"
             : fmt::format("annealed importance sampling, {} chains", *request.samples)},
      {"likelihood_space",
       fmt::format("{} whitened dimensions{}", hierarchy.dimensions(),
                   whitening.contrast > 0 ? ", after contrast compression" : "")}};
  return evaluation;
}

double estimate_log_partition(const Fitted& model, size_t chains) {
  const Examples none;
  return value_of(evaluate_now(model.plan_evaluation(none, {0, std::max<size_t>(chains, 2)})),
                  "log_partition");
}

}  // namespace helmholtz
