#include "models/helmholtz/free_energy.h"

#include <map>
#include <memory>
#include <numbers>
#include <numeric>

#include "formats/checksum.h"
#include "math/log_sum.h"
#include "models/helmholtz/bars_structure.h"
#include "models/helmholtz/enumeration.h"
#include "models/helmholtz/posterior.h"
#include "models/helmholtz/sweep.h"

namespace helmholtz {
namespace {

constexpr double kBitsPerNat = std::numbers::log2e;

// For the free energy, where the likelihood comes from annealing.
constexpr size_t kUsualSamples = 1000;

// The columns of an example's measurements; the layers' shares follow, and then any shortfall.
enum Quantity : size_t {
  kFreeEnergy,
  kEntropy,
  kSleepObjective,
  kLogLikelihood,
  kEffectiveSamples,
  kExactLogLikelihood,
  kFirstShare
};

// The default estimate of a row's likelihood, which for a small machine is no estimate but the sum.
class RowEstimator {
 public:
  RowEstimator(Machine machine, uint64_t seed)
      : machine_(std::move(machine)), posterior_(machine_), seed_(seed) {}
  RowEstimator(const RowEstimator&) = delete;  // the posterior refers to the machine

  RowLikelihood operator()(const DataRows& row) {
    if (Enumeration::is_cheap(machine_)) {
      const bool cells = row.counted.rows > 0;
      const double exact =
          enumerations_.try_emplace(cells, machine_, cells).first->second.log_probability(row);
      if (!std::isnan(exact)) return {exact};
    }
    Stream stream(seed_, Purpose::annealing, 0, checksum(bytes_of(row.states.row(0))));
    return posterior_.log_likelihood(row, stream);
  }

 private:
  Machine machine_;
  Posterior posterior_;
  std::map<bool, Enumeration> enumerations_;
  uint64_t seed_;
};

class Meter {
 public:
  Meter(Machine machine, const Examples& examples, const EvaluationRequest& request, uint64_t seed)
      : machine_(std::move(machine)), examples_(examples), request_(request), seed_(seed) {
    if (request.samples.is_auto()) estimator_.emplace(machine_, seed);
    request_.samples.settle(kUsualSamples);
    if (request.exact) enumeration_.emplace(machine_, examples.counted.rows() > 0);
  }

  size_t shortfall() const { return kFirstShare + machine_.depth() + 1; }
  size_t quantities() const { return shortfall() + (estimator_ ? 1 : 0); }
  size_t block_rows() const { return std::max<size_t>(1, kSweepRows / request_.samples); }
  uint64_t blocks() const { return divide_up(request_.rows, block_rows()); }

  // Calls `take(row, quantities)` for each example of the block.
  template <class Take>
  void measure(uint64_t block, const StopRequest& stop, const Take& take) {
    const size_t first = block * block_rows();
    const size_t rows = std::min(block_rows(), request_.rows - first);
    const DataRows data = examples_.rows().slice(first, rows);
    Stream stream(seed_, Purpose::evaluation, 0, block);
    values_.assign(rows * quantities(), 0);
    weights_.assign(rows, {});
    for (size_t done = 0; done < request_.samples; done += kSweepRows) {
      if (done > 0 && stop()) return;
      add_samples(data, std::min(kSweepRows, request_.samples - done), stream);
    }
    const double sleep_objective = measure_sleep(divide_up(rows, 8), stream);
    for (size_t r = 0; r < rows; ++r) {
      const std::span<double> values = values_of(r);
      values[kSleepObjective] = sleep_objective;
      values[kLogLikelihood] = weights_[r].log() - std::log(*request_.samples);
      values[kEffectiveSamples] = weights_[r].effective_samples();
      const double exact =
          enumeration_ ? enumeration_->log_probability(data.slice(r, 1)) : kNotANumber;
      if (enumeration_) values[kExactLogLikelihood] = exact;
      if (estimator_) {
        const bool is_known = Enumeration::is_cheap(machine_) && !std::isnan(exact);
        const RowLikelihood found =
            is_known ? RowLikelihood{exact} : (*estimator_)(data.slice(r, 1));
        values[kLogLikelihood] = found.nats;
        values[shortfall()] = found.shortfall;
      }
      take(first + r, values);
    }
  }

  Figures conclude(const Tally& total) const {
    Figures figures{{"free_energy", "bits", total.mean(kFreeEnergy)},
                    {"free_energy_stderr", "bits", total.standard_error(kFreeEnergy)},
                    {"energy", "bits", total.mean(kFreeEnergy) + total.mean(kEntropy)},
                    {"entropy", "bits", total.mean(kEntropy)}};
    for (size_t l = 0; l <= machine_.depth(); ++l) {
      figures.push_back({fmt::format("layer{}_share", l), "bits", total.mean(kFirstShare + l)});
    }
    figures.push_back({"sleep_objective", "bits", total.mean(kSleepObjective)});
    if (request_.samples > 1) {
      figures.push_back({"log_likelihood", "nats", total.mean(kLogLikelihood)});
      figures.push_back({"log_likelihood_stderr", "nats", total.standard_error(kLogLikelihood)});
      if (estimator_)
        figures.push_back({"log_likelihood_shortfall", "nats", total.mean(shortfall())});
      figures.push_back({"effective_samples", "", total.mean(kEffectiveSamples)});
    }
    if (enumeration_) {
      figures.push_back({"exact_log_likelihood", "nats", total.mean(kExactLogLikelihood)});
    }
    figures.push_back({"examples", "", total.count()});
    return figures;
  }

 private:
  std::span<double> values_of(size_t row) { return {&values_[row * quantities()], quantities()}; }

  void add_samples(const DataRows& data, size_t samples, Stream& stream) {
    sweep_.wake(machine_, data, samples, stream);
    const std::vector<double>& log_weights = sweep_.log_weights();
    for (size_t r = 0; r < data.states.rows; ++r) {
      // This example's part of its mean cost, in bits.
      const auto cost = [&](const std::vector<double>& log_probs) {
        const double* own = &log_probs[r * samples];
        return -kBitsPerNat * std::reduce(own, own + samples) / double(request_.samples);
      };
      const std::span<double> values = values_of(r);
      values[kFreeEnergy] += cost(log_weights);
      for (size_t l = 0; l <= machine_.depth(); ++l) {
        const double entropy = l == 0 ? 0 : cost(sweep_[l].recognition.log_probs);
        values[kEntropy] += entropy;
        values[kFirstShare + l] += cost(sweep_[l].generative.log_probs) - entropy;
      }
      for (size_t k = 0; k < samples; ++k) weights_[r].add(log_weights[r * samples + k]);
    }
  }

  double measure_sleep(size_t fantasies, Stream& stream) {
    dreams_.sleep(machine_, fantasies, stream);
    double nats = 0;
    for (size_t l = 1; l <= machine_.depth(); ++l) {
      for (size_t r = 0; r < fantasies; ++r) {
        nats += dreams_[l].generative.log_probs[r] - dreams_[l].recognition.log_probs[r];
      }
    }
    return kBitsPerNat * nats / double(fantasies);
  }

  Machine machine_;
  const Examples& examples_;
  EvaluationRequest request_;
  uint64_t seed_;
  std::optional<Enumeration> enumeration_;
  std::optional<RowEstimator> estimator_;
  Sweep sweep_;
  Sweep dreams_;
  std::vector<double> values_;
  std::vector<LogSum> weights_;
};

void add_cost(double bits, std::span<double> values) {
  values[kFreeEnergy] += bits;
  values[kFirstShare] += bits;
  values[kLogLikelihood] -= bits / kBitsPerNat;
  values[kExactLogLikelihood] -= bits / kBitsPerNat;
}

}  // namespace

Evaluation plan_machine_evaluation(const Fitted& model, const Examples& examples,
                                   const EvaluationRequest& request) {
  const Machine machine = machine_of(model);
  const DataSettings& data = model.settings.data;
  const auto meter = std::make_shared<Meter>(machine, examples, request, data.seed);
  const auto measure = [meter, &examples](uint64_t block, const StopRequest& stop) {
    Tally tally(meter->quantities());
    meter->measure(block, stop, [&](size_t row, std::span<double> values) {
      add_cost(examples.cost_offset(row), values);
      tally.add_example(values);
    });
    return tally;
  };
  const auto conclude = [meter, machine, &data](const Tally& total) {
    Figures figures = meter->conclude(total);
    if (data.train == kBars) {
      std::ranges::copy(bars_structure(machine, BarsGenerator(data.bars, data.seed).bars()),
                        std::back_inserter(figures));
    }
    return figures;
  };
  Evaluation evaluation{
      meter->blocks(), meter->quantities(), request.rows, meter->block_rows(), measure, conclude};
  evaluation.remarks = {{"likelihood_method",
                         request.samples.is_auto()
                             ? "importance sampling or annealing, as each row needs"
                             : fmt::format("importance sampling, {} samples", *request.samples)}};
  return evaluation;
}

LikelihoodMeter machine_likelihoods(const Fitted& model, Auto<size_t> samples) {
  const Machine machine = machine_of(model);
  const auto estimator = std::make_shared<RowEstimator>(machine, model.settings.data.seed);
  return [=, seed = model.settings.data.seed](const Examples& examples) {
    std::vector<RowLikelihood> found(examples.count());
    Matrix sampled;
    if (!samples.is_auto())  // each block with random numbers of its own
      sampled = score_examples(machine, examples, Score::log_likelihood_in_nats, samples,
                               checksum(bytes_of(examples.bits.view().row(0)), uint32_t(seed)));
    for (size_t r = 0; r < found.size(); ++r) {
      found[r] = samples.is_auto() ? (*estimator)(examples.rows().slice(r, 1))
                                   : RowLikelihood{*sampled[r]};
      if (samples.is_auto()) found[r].nats -= examples.cost_offset(r) / kBitsPerNat;
    }
    return found;
  };
}

Matrix score_examples(const Machine& machine, const Examples& examples, Score score, size_t samples,
                      uint64_t seed) {
  Meter meter(machine, examples, {.rows = examples.count(), .samples = samples}, seed);
  Matrix scores(examples.count(), 1);
  for (uint64_t block = 0; block < meter.blocks(); ++block) {
    meter.measure(block, never_stop, [&](size_t row, std::span<double> values) {
      add_cost(examples.cost_offset(row), values);
      *scores[row] =
          float(values[score == Score::free_energy_in_bits ? kFreeEnergy : kLogLikelihood]);
    });
  }
  return scores;
}

}  // namespace helmholtz
