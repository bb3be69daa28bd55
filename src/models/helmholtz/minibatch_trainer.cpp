#include <cmath>
#include <optional>

#include "models/baseline.h"
#include "models/helmholtz/estimators.h"
#include "models/helmholtz/layer_gradient.h"
#include "models/helmholtz/smoothing.h"
#include "models/helmholtz/sweep.h"
#include "models/helmholtz/trainer.h"
#include "models/optimizer.h"

namespace helmholtz {
namespace {

// Most importance weights are tiny, yet each costs as much as a large one. Those under `floor` are
// raised to it or dropped, at random and in such proportion that the mean stays the same.
void thin_out(std::span<double> weights, double floor, Stream& stream) {
  for (double& weight : weights) {
    if (weight == 0 || !(std::abs(weight) < floor)) continue;
    weight = stream.uniform() * floor < std::abs(weight) ? std::copysign(floor, weight) : 0;
  }
}

// The data units that are off in over four batches out of five, as bits. None unless that saves
// much, or for a run that began with plain Adam.
std::vector<Word> rare_units(const Settings& settings, const Dataset& data) {
  constexpr size_t kLeastWeights = size_t{1} << 20U;
  const ModelSettings& model = settings.model;
  if (model.optimizer.kind != Optimizer::adam || settings.edition == Edition::v0_2 ||
      data.width * model.hidden[0] < kLeastWeights)
    return {};
  std::vector<Word> rare(words_for(data.width));
  size_t count = 0;
  for (size_t unit = 0; unit < data.width; ++unit) {
    if (data.profile.means[unit] * double(model.batch) >= 0.2) continue;
    set_bit(rare.data(), unit);
    ++count;
  }
  return 4 * count > data.width ? rare : std::vector<Word>();
}

constexpr uint64_t kSmoothingPeriod = 8;  // steps, in which the weights move little

class MinibatchTrainer final : public MachineTrainer {
 public:
  MinibatchTrainer(const Settings& settings, const Dataset& data)
      : MachineTrainer(settings, data),
        decisions_(data.profile.coding ? data.profile.decisions() : nullptr),
        prior_(prior_for(data.profile, own.prior_rows)),
        rare_(rare_units(settings, data)),
        all_off_and_all_on_(2, data.width) {
    for (size_t unit = 0; unit < data.width; ++unit) set_bit(all_off_and_all_on_[1], unit);
    size_t below = data.width;
    for (const size_t width : settings.model.hidden) {
      generative_.emplace_back(width, below);
      recognition_.emplace_back(below, width);
      lateral_.emplace_back(below, below);
      below = width;
    }
    generative_.emplace_back(0, below);
    if (data.profile.coding && own.smoothing > 0) smoothing_.emplace(*data.profile.coding);
  }

  void advance(State& state, size_t shard, uint64_t step, uint64_t count) override {
    const Connections<float> net = connections_in(state);
    Machine machine = machine_in(state);
    machine.decisions = decisions_;
    by_panels_ = goes_by_panels(machine, batches_of(shard).has_counted_units());
    for (const uint64_t end = step + count; step < end; ++step) {
      Stream stream(settings.seed, Purpose::training, uint32_t(shard), step);
      wake(machine, batches_of(shard), step, stream);
      if (sleep_share(own) > 0) sleep(machine, stream);
      if (prior_.count > 0) add_prior(machine);
      const Rates rates = rates_at(step);
      // The largest matrices come last, so that the next step finds them in the cache.
      for (size_t l = net.depth() + 1; l-- > 0;) {
        if (l < net.depth()) {
          learn(net.recognition[l], recognition_[l], rates.decay * rates.recognition[l], step,
                state, l == 0 && !rare_.empty());
        }
        learn(net.generative[l], generative_[l], rates.decay * rates.generative[l], step, state);
      }
      for (size_t l = 0; net.has_laterals(l); ++l) {
        if (step >= lateral_start(l))
          learn_laterals(net, l, rates.decay * rates.generative[l], step, state);
      }
      if (smoothing_ && (step + 1) % kSmoothingPeriod == 0)
        smooth(net, rates.decay * rates.generative[0]);
      constrain_after(step, net);
    }
  }

 private:
  void wake(const Machine& machine, Batches& batches, uint64_t step, Stream& stream) {
    const size_t samples = own.samples;
    // By panels, each sweep costs a pass over weights that are not in the cache.
    const size_t rows = by_panels_ ? 4 * kSweepRows : kSweepRows;
    const size_t at_once = std::max<size_t>(1, rows / samples);
    for (size_t first = 0; first < settings.batch; first += at_once) {
      examples_.reshape(std::min(at_once, settings.batch - first), data.width);
      batches.fill(step * settings.batch + first, stream, examples_, counted_);
      sweep_.wake(machine, {examples_, counted_}, samples, stream);
      weigh_passes(stream);
      for (size_t l = 0; l <= machine.depth(); ++l) {
        const ConstBits states = l == 0 ? sweep_.data().states : sweep_[l].states;
        add_generative(l, sweep_.states_above(l), sweep_[l].generative.logits, states,
                       generative_shares_);
        if (machine.has_laterals(l) && step >= lateral_start(l))
          lateral_[l].add_laterally(states, generative_[l]);
      }
      if (wake_share(own) > 0) add_recognition();
    }
  }

  // Gives each pass its share of the batch's two gradients.
  void weigh_passes(Stream& stream) {
    const size_t samples = own.samples;
    const std::span<const double> log_weights = sweep_.log_weights();
    generative_shares_.resize(log_weights.size());
    recognition_shares_.resize(log_weights.size());
    const double each = 1 / double(settings.batch);
    for (size_t first = 0; first < log_weights.size(); first += samples) {
      weigh_samples(own, log_weights.subspan(first, samples), weights_);
      if (own.thinning) {
        thin_out(weights_.generative, 0.25 / double(samples), stream);
        thin_out(weights_.recognition, 0.25 / double(samples), stream);
      }
      for (size_t k = 0; k < samples; ++k) {
        generative_shares_[first + k] = float(each * weights_.generative[k]);
        recognition_shares_[first + k] = float(each * weights_.recognition[k]);
      }
    }
  }

  void add_generative(size_t layer, ConstBits inputs, ConstView logits, ConstBits states,
                      std::span<const float> shares) {
    if (layer == 0 && by_panels_) {
      generative_[layer].add_without_logits(inputs, states, shares);
    } else {
      generative_[layer].add(inputs, logits, states, shares);
    }
  }

  void add_recognition() {
    for (size_t l = 0; l < recognition_.size(); ++l)
      recognition_[l].add(sweep_[l].states, sweep_[l + 1].recognition.logits, sweep_[l + 1].states,
                          recognition_shares_);
  }

  // Those of the data wait, so that the hidden units first learn all that they can.
  uint64_t lateral_start(size_t layer) const { return layer == 0 ? own.lateral_start : 0; }

  void learn_laterals(const Connections<float>& net, size_t layer, double layer_rate, uint64_t step,
                      const State& state) {
    const double rate = layer_rate * own.lateral_rate;
    Update update =
        with_penalties(plan_update(settings.optimizer, rate, step - lateral_start(layer)),
                       settings.optimizer, rate);
    update.lasso = float(rate * own.lateral_lasso);
    lateral_[layer].apply_laterally(net.lateral[layer], net.direction(layer), update,
                                    state.moment_distance(), sweep_.scratch());
    if (decisions_ && net.direction(layer) == Direction::backward)
      keep_between_columns(net.lateral[0], *decisions_);
  }

  void smooth(const Connections<float>& net, double rate) const {
    const auto share = [&](double own_rate) {
      return float(-std::expm1(-own_rate * own.smoothing * kSmoothingPeriod));
    };
    smoothing_->shrink(weights_of(net.generative[0]), share(rate));
    if (net.has_laterals(0))
      smoothing_->shrink_laterals(net.lateral[0], net.data_direction,
                                  share(rate * own.lateral_rate));
  }

  void sleep(const Machine& machine, Stream& stream) {
    const auto weight = float(sleep_share(own) / double(settings.batch));
    for (size_t first = 0; first < settings.batch; first += kSweepRows) {
      const size_t count = std::min(kSweepRows, settings.batch - first);
      sweep_.sleep(machine, count, stream, counted_);
      recognition_shares_.assign(count, weight);
      add_recognition();
    }
  }

  // The prior's rows have every hidden unit off, so only the data's biases have to explain them.
  void add_prior(const Machine& machine) {
    const double weight = prior_.count / double(data.profile.training_rows);
    const std::array shares{float(weight * (1 - prior_.mean)), float(weight * prior_.mean)};
    add_generative(0, {.rows = 1}, machine.generative[0].slice(machine.width(1), 1),
                   all_off_and_all_on_, shares);
  }

  void learn(View connections, LayerGradient& gradient, double rate, uint64_t step,
             const State& state, bool lazily = false) {
    const Update plain = plan_update(settings.optimizer, rate, step);
    const Update penalised = with_penalties(plain, settings.optimizer, rate);
    if (lazily) {
      gradient.apply_lazily(connections, penalised, plain, rare_.data(),
                            plan_lazy_update(settings.optimizer, rate, step),
                            state.moment_distance(), sweep_.scratch());
    } else {
      gradient.apply(connections, penalised, plain, state.moment_distance(), sweep_.scratch());
    }
  }

  std::shared_ptr<const Decisions> decisions_;
  std::optional<Smoothing> smoothing_;
  PriorRows prior_;
  bool by_panels_ = false;
  std::vector<Word> rare_;
  BitMatrix all_off_and_all_on_;
  std::vector<LayerGradient> lateral_;
  std::vector<LayerGradient> generative_;
  std::vector<LayerGradient> recognition_;
  BitMatrix examples_;
  BitMatrix counted_;
  Sweep sweep_;
  SampleWeights weights_;  // of one example
  std::vector<float> generative_shares_;
  std::vector<float> recognition_shares_;
};

}  // namespace

std::unique_ptr<Trainer> make_minibatch_trainer(const Settings& settings, const Dataset& data) {
  return std::make_unique<MinibatchTrainer>(settings, data);
}

}  // namespace helmholtz
