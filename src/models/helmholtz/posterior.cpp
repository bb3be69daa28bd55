#include "models/helmholtz/posterior.h"

#include <map>
#include <numeric>

#include "math/log_sum.h"

namespace helmholtz {
namespace {

constexpr size_t kSamplesInBatch = 256;
constexpr size_t kChainsInBatch = 8;

}  // namespace

const std::vector<double>& Posterior::sample_plainly(Source source, const DataRows& row,
                                                     Stream& stream) {
  if (source == Source::prior)
    return sweep_.explain_by_prior(machine_, row, kSamplesInBatch, stream);
  sweep_.wake(machine_, row, kSamplesInBatch, stream);
  return sweep_.log_weights();
}

// Even weights are no proof that a source is good, but another source that finds more is proof that
// it is not.
void Posterior::choose_source(const DataRows& row, Stream& stream) {
  constexpr double kLeastWorth = 12;
  constexpr double kNoise = 0.25;  // nats
  double highest = annealer_.adapt(row, stream);
  std::map<Source, LogSum> trials{{Source::recognition, {}}};
  if (row.counted.rows > 0) trials[Source::prior] = {};
  const auto estimate = [](const LogSum& sum) { return sum.log() - std::log(kSamplesInBatch); };
  for (auto& [source, sum] : trials) {
    for (const double log_weight : sample_plainly(source, row, stream)) sum.add(log_weight);
    if (sum.effective_samples() >= kLeastWorth) highest = std::max(highest, estimate(sum));
  }
  source_ = Source::annealing;
  worth_of_batch_ = kChainsInBatch;
  for (const auto& [source, sum] : trials) {
    if (sum.effective_samples() > std::max(kLeastWorth, worth_of_batch_) &&
        estimate(sum) > highest - kNoise)
      std::tie(source_, worth_of_batch_) = std::pair(source, sum.effective_samples());
  }
}

// Each batch of chains has trial chains of its own, since those that miss a mode leave no sign of
// it.
void Posterior::add_batch(const DataRows& row, Stream& stream, std::vector<double>& log_weights,
                          const std::function<void()>& keep) {
  if (source_ == Source::annealing) {
    if (!log_weights.empty()) annealer_.adapt(row, stream);
    for (size_t chain = 0; chain < kChainsInBatch; ++chain) {
      log_weights.push_back(annealer_.run_chain(stream));
      if (keep) keep();
    }
    return;
  }
  const std::vector<double>& sampled = sample_plainly(source_, row, stream);
  log_weights.insert(log_weights.end(), sampled.begin(), sampled.end());
  for (size_t pass = 0; pass < sampled.size() && keep; ++pass) {
    annealer_.chain().take_states(sweep_, pass);
    keep();
  }
}

// The batches double for as long as that gains much.
RowLikelihood Posterior::log_likelihood(const DataRows& row, Stream& stream) {
  choose_source(row, stream);
  const bool anneals = source_ == Source::annealing;
  const size_t most_batches = anneals ? 8 : 32;
  const double small_gain = anneals ? 0.05 : 0.005;
  std::vector<double> log_weights;
  for (size_t done = 0, batches = anneals ? 2 : 8;; batches *= 2) {
    for (; done < batches; ++done) add_batch(row, stream, log_weights);
    const std::span<const double> all(log_weights);
    const size_t half = all.size() / 2;
    const double gain = log_mean(all) - (log_mean(all.first(half)) + log_mean(all.last(half))) / 2;
    // If each doubling gains three quarters of what the last did, all further ones gain thrice it.
    if (gain < small_gain || batches == most_batches) return {log_mean(all), 3 * gain};
  }
}

// Explanations are picked by their weights, and then move on, so that two picks of one part ways.
void Posterior::draw(const DataRows& row, size_t count, size_t run, Stream& stream,
                     const std::function<void(const Explanation&)>& visit) {
  constexpr size_t kPartingSteps = 8;
  choose_source(row, stream);
  Explanation& chain = annealer_.chain();
  const size_t picks = divide_up(count, run);
  const size_t batches = std::max<size_t>(2, size_t(std::ceil(double(picks) / worth_of_batch_)));
  std::vector<double> weights;
  std::vector<Word> kept;
  for (size_t batch = 0; batch < batches; ++batch)
    add_batch(row, stream, weights, [&] { chain.append_states(kept); });
  const double log_total = log_mean(weights) + std::log(weights.size());
  for (double& weight : weights) weight = std::exp(weight - log_total);
  std::partial_sum(weights.begin(), weights.end(), weights.begin());
  // Evenly spaced picks repeat an explanation no more often than its weight asks for.
  const double offset = stream.uniform();
  for (const uint32_t pick : permutation(picks, {stream.word(), Purpose::shuffle, 0, 0})) {
    const auto found =
        std::lower_bound(weights.begin(), weights.end() - 1, (pick + offset) / double(picks));
    chain.restore_states(&kept[size_t(found - weights.begin()) * (kept.size() / weights.size())]);
    for (size_t step = 1; step < kPartingSteps; ++step) annealer_.step(stream);
    for (size_t step = 0; step < run && count > 0; ++step, --count) {
      annealer_.step(stream);
      visit(chain);
    }
  }
}

}  // namespace helmholtz
