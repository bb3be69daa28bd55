#include "models/helmholtz/annealer.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "data/binarization.h"
#include "math/log_sum.h"

namespace helmholtz {
namespace {

constexpr size_t kGuesses = 32;  // from recognition

// Trial chains run in rounds, each twice as long as the last.
constexpr size_t kTrialChains = 5;
constexpr size_t kFirstTrialSteps = 8;
constexpr size_t kLastTrialSteps = 64;

// A chain takes the steps that should give its log weight this variance, within these limits.
constexpr double kWantedVariance = 0.5;
constexpr double kFewestSteps = 12;
constexpr double kMostSteps = 96;

// How many units q sets against what it has seen, in a small model: more while it is still
// searching.
constexpr double kSearchingStrays = 6;
constexpr double kSettledStrays = 2;

double log_sigmoid(double logit) {
  return std::min(logit, 0.0) - std::log1p(std::exp(-std::abs(logit)));
}

double variance_of(std::span<const double> values) {
  const double mean = std::reduce(values.begin(), values.end()) / double(values.size());
  double sum = 0;
  for (const double value : values) sum += (value - mean) * (value - mean);
  return sum / double(values.size() - 1);
}

// The least gain in the log joint for which Metropolis's rule takes a move that was proposed by q.
double least_gain(double change_in_log_q, double beta, Stream& stream) {
  return change_in_log_q + std::log(float(stream.uniform())) / beta;
}

}  // namespace

Annealer::Annealer(const Machine& machine) : machine_(machine), chain_(machine) {
  for (size_t l = 0; l <= machine.depth(); ++l) {
    const size_t width = machine.width(l);
    proposals_.push_back(
        {Floats(width), Floats(width), std::vector<float>(width), std::vector<float>(width)});
    uniforms_.resize(std::max(uniforms_.size(), padded(width)));
  }
}

// Recognition would take a gap that it was never trained on for a cell that is off. So it is shown
// the row with the model's own cells in the gaps, which are then drawn again from its explanations,
// and so on.
void Annealer::recognize_with_fills(const DataRows& row, Stream& stream) {
  constexpr size_t kRounds = 12;
  BitMatrix filled(kGuesses, row.states.cols);
  const ConstBits counted{row.counted.data, kGuesses, row.counted.cols, 0};
  sweep_.draws_all_cells = true;
  sweep_.explain_by_prior(machine_, row, kGuesses, stream);
  for (size_t round = 1; round <= kRounds; ++round) {
    for (size_t pass = 0; pass < kGuesses; ++pass)
      std::ranges::copy(sweep_.data_of(pass).states.row(0), filled[pass]);
    sweep_.draws_all_cells = round < kRounds;
    sweep_.wake(machine_, {filled, counted}, 1, stream);
  }
}

void Annealer::guess(const DataRows& row, Stream& stream) {
  const auto is_marked = [&](size_t column) {
    return machine_.decisions->gap_units.contains(column);
  };
  if (row.counted.rows == 0 ||
      std::ranges::all_of(machine_.decisions->missing_columns(row.counted[0]), is_marked)) {
    sweep_.wake(machine_, row, kGuesses, stream);
  } else {
    recognize_with_fills(row, stream);
  }
  fade_counts(0);
  for (size_t pass = 0; pass < kGuesses; ++pass) {
    chain_.take_states(sweep_, pass);
    count_states(1.0F / kGuesses);
  }
  const bool has_causes_missing = row.counted.rows > 0 && machine_.has_laterals(0);
  moved_columns_ = has_causes_missing ? missing_causes(*machine_.decisions, machine_.data_direction,
                                                       row.counted[0])
                                      : std::vector<size_t>();
}

void Annealer::count_states(float weight) {
  for (size_t l = 0; l <= machine_.depth(); ++l) {
    if (l == 0 && !machine_.has_laterals(0)) continue;
    Proposal& proposal = proposals_[l];
    for_each_one(chain_.layers[l].states, [&](size_t unit) { proposal.ones[unit] += weight; });
    if (l == 0) {
      for_each_one(chain_.counted, [&](size_t unit) { proposal.visits[unit] += weight; });
    } else {
      for (float& visits : proposal.visits) visits += weight;
    }
  }
}

size_t Annealer::moved_units() const {
  size_t units = moved_columns_.size();
  for (size_t l = 1; l <= machine_.depth(); ++l) units += machine_.width(l);
  return units;
}

void Annealer::fade_counts(float factor) {
  for (Proposal& proposal : proposals_) {
    for (float& ones : proposal.ones) ones *= factor;
    for (float& visits : proposal.visits) visits *= factor;
  }
}

// Every unit keeps some chance of either state, so that the chains try what has not been seen.
void Annealer::refit_proposals(double stray_units) {
  const auto stray = float(std::min(0.35, stray_units * (1 / double(moved_units()) + 0.002)));
  for (size_t l = moved_columns_.empty() ? 1 : 0; l <= machine_.depth(); ++l) {
    Proposal& proposal = proposals_[l];
    for (size_t unit = 0; unit < proposal.ones.size(); ++unit) {
      const float share = (proposal.ones[unit] + 1e-4F) / (proposal.visits[unit] + 2e-4F);
      const float probability = proposal.probabilities[unit] = std::clamp(share, stray, 1 - stray);
      proposal.logits[unit] = std::log(probability / (1 - probability));
    }
  }
}

// Into `proposed_` and `proposed_counted_`. Returns the log of its probability.
double Annealer::propose_cell(size_t column, Stream& stream) {
  const Decisions& decisions = *machine_.decisions;
  proposed_ = chain_.layers[0].states;
  proposed_counted_ = chain_.counted;
  decisions.clear(column, proposed_.data());
  decisions.clear(column, proposed_counted_.data());
  double chance = 1;
  decisions.walk(column, [&](size_t unit) {
    const double probability = proposals_[0].probabilities[unit];
    const bool on = stream.uniform() < probability;
    set_bit(proposed_.data(), unit, on);
    set_bit(proposed_counted_.data(), unit);
    chance *= on ? probability : 1 - probability;
    return on;
  });
  return std::log(chance);
}

double Annealer::start_chain(Stream& stream) {
  double log_q = 0;
  for (size_t l = 1; l <= machine_.depth(); ++l) {
    const Floats& probabilities = proposals_[l].probabilities;
    Word* states = chain_.layers[l].states.data();
    draw_bits(probabilities, stream, std::span(uniforms_).first(padded(probabilities.size())),
              states);
    double chance = 1;
    for (size_t unit = 0; unit < probabilities.size(); ++unit) {
      chance *= get_bit(states, unit) ? probabilities[unit] : 1 - probabilities[unit];
      if (chance < 1e-200) log_q += std::log(std::exchange(chance, 1));
    }
    log_q += std::log(chance);
  }
  for (const size_t column : moved_columns_) {
    log_q += propose_cell(column, stream);
    chain_.layers[0].states = proposed_;
    chain_.counted = proposed_counted_;
  }
  chain_.refresh();
  return log_q;
}

double Annealer::move_cell(size_t column, double beta, Stream& stream) {
  double change = propose_cell(column, stream);
  if (proposed_ == chain_.layers[0].states) return 0;
  machine_.decisions->walk(column, [&](size_t unit) {
    const bool on = get_bit(chain_.layers[0].states.data(), unit);
    change -= log_sigmoid(on ? proposals_[0].logits[unit] : -proposals_[0].logits[unit]);
    return on;
  });
  return chain_.try_cell(column, proposed_, proposed_counted_, least_gain(change, beta, stream))
             ? change
             : 0;
}

double Annealer::move(double beta, Stream& stream) {
  double change_in_log_q = 0;
  for (size_t l = 1; l <= machine_.depth(); ++l) {
    const Proposal& proposal = proposals_[l];
    const std::vector<Word>& states = chain_.layers[l].states;
    proposed_.resize(states.size());
    draw_bits(proposal.probabilities, stream, std::span(uniforms_).first(padded(machine_.width(l))),
              proposed_.data());
    std::ranges::transform(proposed_, states, proposed_.begin(), std::bit_xor());
    for_each_one(proposed_, [&](size_t unit) {
      const double change =
          get_bit(states.data(), unit) ? -proposal.logits[unit] : proposal.logits[unit];
      if (chain_.try_flip(l, unit, least_gain(change, beta, stream))) change_in_log_q += change;
    });
  }
  for (const size_t column : moved_columns_) change_in_log_q += move_cell(column, beta, stream);
  return change_in_log_q;
}

// The weights vary most while stray units are on, so beta starts slowly.
double Annealer::anneal(size_t steps, Stream& stream) {
  double log_q = start_chain(stream);
  double log_weight = 0;
  double beta = 0;
  for (size_t step = 1; step <= steps; ++step) {
    const double next = std::pow(double(step) / double(steps), 3);
    log_weight += (next - std::exchange(beta, next)) * (chain_.log_joint() - log_q);
    log_q += move(beta, stream);
  }
  return log_weight;
}

// A chain that ends in likelier states has more say. That gets less with more units, since their
// log joint then differs from chain to chain by chance.
void Annealer::learn_from_chain(size_t steps, Stream& stream) {
  double standing = 0;
  for (size_t step = 0; step < steps; ++step) {
    move(1, stream);
    standing += std::min(1.0, 12 / double(moved_units())) * chain_.log_joint() / double(steps);
  }
  if (standing > best_standing_) {
    fade_counts(float(std::exp(best_standing_ - standing)));
    best_standing_ = standing;
  }
  const double weight = std::exp(standing - best_standing_) / double(steps);
  for (size_t step = 0; step < steps && weight > 1e-4; ++step) {
    move(1, stream);
    count_states(float(weight));
  }
}

double Annealer::adapt(const DataRows& row, Stream& stream) {
  guess(row, stream);
  refit_proposals(kSearchingStrays);
  best_standing_ = std::numeric_limits<double>::lowest();
  std::vector<double> log_weights(kTrialChains);
  for (size_t steps = kFirstTrialSteps;; steps *= 2) {
    for (double& log_weight : log_weights) {
      log_weight = anneal(steps, stream);
      learn_from_chain(4 + steps / 8, stream);
    }
    // The variance of the log weights falls in proportion to the steps.
    const double wanted = double(steps) * variance_of(log_weights) / kWantedVariance;
    const bool enough =
        steps == kLastTrialSteps || (steps > kFirstTrialSteps && wanted < 8 * double(steps));
    refit_proposals(enough ? kSettledStrays : kSearchingStrays);
    steps_ = size_t(std::clamp(wanted, kFewestSteps, kMostSteps));
    if (enough) return log_mean(log_weights);
  }
}

}  // namespace helmholtz
