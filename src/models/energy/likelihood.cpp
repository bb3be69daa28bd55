#include "models/energy/likelihood.h"

#include "data/real_rows.h"
#include "models/energy/score_matching.h"

namespace helmholtz {
namespace {

constexpr size_t kBlockRows = 96;

// A tally's quantities are the loss, the energy, and then one for each block of chains. That one's
// two sums are not over examples, but the block's two numbers.
enum Sum : size_t { kLoss, kEnergy, kFirstChains };
constexpr size_t kFirstChainSum = 1 + 2 * kFirstChains;

Figures likelihood_figures(const Tally& total, const Partition& partition, double log_jacobian) {
  const double energy = total.mean(kEnergy);
  Figures figures{
      {"log_likelihood", "nats", -energy - partition.value},
      {"log_likelihood_stderr", "nats", std::hypot(total.standard_error(kEnergy), partition.error)},
      {"log_likelihood_low", "nats", -energy - partition.high},
      {"log_likelihood_high", "nats", -energy - partition.low},
      {"log_partition", "nats", partition.value},
      {"log_partition_stderr", "nats", partition.error},
      {"log_partition_low", "nats", partition.low},
      {"log_partition_high", "nats", partition.high},
      {"converged", "", std::isnan(partition.value) ? 0.0 : 1.0}};
  if (!std::isnan(log_jacobian))
    figures.push_back({"log_likelihood_of_raw_data", "nats", figures[0].value + log_jacobian});
  if (partition.temperatures == 0) return figures;
  figures.insert(figures.end(), {{"log_partition_forward", "nats", partition.forward},
                                 {"log_partition_backward", "nats", partition.backward},
                                 {"effective_samples", "", partition.effective_chains},
                                 {"annealing_steps", "", partition.temperatures}});
  return figures;
}

}  // namespace

Evaluation plan_energy_evaluation(const Hierarchy& hierarchy, const Profile& profile, uint64_t seed,
                                  const Examples& examples, const EvaluationRequest& request) {
  const ConstView rows = examples.values.view().slice(0, request.rows);
  const bool wants_likelihood = request.samples > 1;
  const std::optional<double> exact = wants_likelihood && request.annealing_steps == 0
                                          ? exact_log_partition(hierarchy)
                                          : std::nullopt;
  const auto estimator = wants_likelihood && !exact
                             ? std::make_shared<PartitionEstimator>(hierarchy, rows, seed, request)
                             : nullptr;
  const size_t row_blocks = divide_up(request.rows, kBlockRows);
  const size_t chain_blocks = estimator ? estimator->rounds() * estimator->blocks_in_round() : 0;
  Evaluation evaluation{row_blocks + chain_blocks, kFirstChains + chain_blocks, request.rows,
                        kBlockRows};
  for (size_t round = 1; estimator && round < estimator->rounds(); ++round)
    evaluation.pauses.push_back(row_blocks + round * estimator->blocks_in_round());

  const auto loss = std::make_shared<ScoreMatching>();
  loss->keeps_top_output = true;
  evaluation.measure = [=, &examples](uint64_t block, const StopRequest& stop) {
    Tally tally(kFirstChains + chain_blocks);
    if (block >= row_blocks) {
      std::ranges::copy(estimator->measure(block - row_blocks, stop),
                        &tally.sums[kFirstChainSum + 2 * (block - row_blocks)]);
      return tally;
    }
    const size_t first = block * kBlockRows;
    const ConstView points = rows.slice(first, std::min(kBlockRows, rows.rows - first));
    const std::vector<double> losses = loss->losses(hierarchy, {points});
    const std::vector<double> energies = loss->landscape().energies(hierarchy, points);
    for (size_t r = 0; r < points.rows; ++r)
      tally.add_example(std::array{losses[r], energies[r] + examples.cost_offset(first + r)});
    return tally;
  };

  const auto partition_in = [=](const Tally& total) {
    if (estimator) return estimator->conclude(std::span(total.sums).subspan(kFirstChainSum));
    const double value = exact.value_or(kNotANumber);
    return Partition{.low = value, .high = value, .value = value, .error = 0};
  };
  evaluation.is_settled = [=](const Tally& total) {
    return !std::isnan(partition_in(total).value);
  };
  evaluation.conclude = [=, &profile](const Tally& total) {
    Figures figures{{"score_matching_loss", "", total.mean(kLoss)},
                    {"score_matching_loss_stderr", "", total.standard_error(kLoss)},
                    {"energy", "nats", total.mean(kEnergy)}};
    if (wants_likelihood)
      std::ranges::copy(
          likelihood_figures(total, partition_in(total), log_jacobian_to_data_units(rows, profile)),
          std::back_inserter(figures));
    figures.push_back({"examples", "", total.count()});
    return figures;
  };
  evaluation.remarks = {
      {"likelihood_method",
       exact ? "closed form"
             : fmt::format("annealed importance sampling, {} chains each way", *request.samples)},
      {"likelihood_space",
       fmt::format("{} whitened dimensions{}", hierarchy.dimensions(),
                   profile.whitening.contrast > 0 ? ", after contrast compression" : "")}};
  return evaluation;
}

double estimate_log_partition(const Fitted& model, size_t chains) {
  const Examples none;
  const Figures figures =
      evaluate_now(model.plan_evaluation(none, {0, std::max<size_t>(chains, 2)}));
  if (std::isnan(value_of(figures, "log_partition"))) {
    refuse(
        "annealing could place log Z only between {:.2f} and {:.2f}: give more --samples, or take "
        "--output energy",
        value_of(figures, "log_partition_low"), value_of(figures, "log_partition_high"));
  }
  return value_of(figures, "log_partition");
}

}  // namespace helmholtz
