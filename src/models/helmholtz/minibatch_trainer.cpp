#include <cmath>
#include <optional>

#include "models/baseline.h"
#include "models/helmholtz/estimators.h"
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

constexpr uint64_t kSmoothingPeriod = 8;  // steps, in which the weights move little

class MinibatchTrainer final : public MachineTrainer {
 public:
  MinibatchTrainer(const Settings& settings, const Dataset& data)
      : MachineTrainer(settings, data),
        decisions_(data.profile.coding ? data.profile.decisions() : nullptr),
        prior_(prior_for(data.profile, own.prior_rows)),
        zeros_(words_for(data.width)),
        ones_(words_for(data.width), ~Word{0}) {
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
                state);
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
    const size_t at_once = std::max<size_t>(1, kSweepRows / samples);
    for (size_t first = 0; first < settings.batch; first += at_once) {
      examples_.reshape(std::min(at_once, settings.batch - first), data.width);
      batches.fill(step * settings.batch + first, stream, examples_, counted_);
      sweep_.wake(machine, {examples_, counted_}, samples, stream);
      const std::span<const double> log_weights = sweep_.log_weights();
      for (size_t example = 0; example < examples_.rows(); ++example) {
        weigh_samples(own, log_weights.subspan(example * samples, samples), weights_);
        if (own.thinning) {
          thin_out(weights_.generative, 0.25 / double(samples), stream);
          thin_out(weights_.recognition, 0.25 / double(samples), stream);
        }
        add_example(machine.depth(), example);
        for (size_t l = 0; machine.has_laterals(l); ++l) {
          if (step >= lateral_start(l)) add_to_laterals(l, example);
        }
      }
    }
  }

  // For each of its samples, adds the weighted log p(example, causes) and log q(causes | example).
  void add_example(size_t depth, size_t example) {
    const auto share = [&](double weight) { return float(weight / double(settings.batch)); };
    // The top layer and the first recognition layer have the same inputs for all samples.
    generative_[depth].add_inputs({});
    if (std::ranges::any_of(weights_.recognition, [](double weight) { return weight != 0; }))
      recognition_[0].add_inputs(states(0, example));
    for (size_t k = 0, pass = example * own.samples; k < own.samples; ++k, ++pass) {
      for (size_t l = 0; l <= depth && weights_.generative[k] != 0; ++l) {
        if (l < depth) generative_[l].add_inputs(states(l + 1, pass));
        generative_[l].add_term(sweep_[l].generative.logits.view().row(l == depth ? 0 : pass),
                                generated(l, example, pass).data(), share(weights_.generative[k]));
      }
      for (size_t l = 0; l < depth && weights_.recognition[k] != 0; ++l) {
        if (l > 0) recognition_[l].add_inputs(states(l, pass));
        recognition_[l].add_term(
            sweep_[l + 1].recognition.logits.view().row(l == 0 ? example : pass),
            sweep_[l + 1].states[pass], share(weights_.recognition[k]));
      }
    }
  }

  // Those of the data wait, so that the hidden units first learn all that they can.
  uint64_t lateral_start(size_t layer) const { return layer == 0 ? own.lateral_start : 0; }

  // The terms are those that `add_example` has just given the layer's own connections. In the data
  // layer an example's samples share their inputs, unless each has drawn its missing cells.
  void add_to_laterals(size_t layer, size_t example) {
    const bool shared = layer == 0 && !sweep_.has_drawn_cells();
    size_t row = generative_[layer].rows() - own.samples +
                 size_t(std::ranges::count(weights_.generative, 0.0));
    if (shared) lateral_[0].add_inputs(states(0, example));
    for (size_t k = 0; k < own.samples; ++k) {
      if (weights_.generative[k] == 0) continue;
      if (!shared) lateral_[layer].add_inputs(generated(layer, example, example * own.samples + k));
      lateral_[layer].add_terms_of(generative_[layer], row++);
    }
  }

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
    smoothing_->shrink(net.generative[0].slice(0, net.width(1)), share(rate));
    if (net.has_laterals(0))
      smoothing_->shrink_laterals(net.lateral[0], net.data_direction,
                                  share(rate * own.lateral_rate));
  }

  void sleep(const Machine& machine, Stream& stream) {
    const auto weight = float(sleep_share(own) / double(settings.batch));
    for (size_t first = 0; first < settings.batch; first += kSweepRows) {
      const size_t count = std::min(kSweepRows, settings.batch - first);
      sweep_.sleep(machine, count, stream, counted_);
      for (size_t l = 0; l < machine.depth(); ++l) {
        for (size_t pass = 0; pass < count; ++pass) {
          recognition_[l].add_inputs(states(l, pass));
          recognition_[l].add_term(sweep_[l + 1].recognition.logits.view().row(pass),
                                   sweep_[l + 1].states[pass], weight);
        }
      }
    }
  }

  // The prior's rows have every hidden unit off, so only the data's biases have to explain them.
  void add_prior(const Machine& machine) {
    const std::span<const float> bias(bias_of(machine.generative[0]), data.width);
    const double weight = prior_.count / double(data.profile.training_rows);
    generative_[0].add_inputs({});
    generative_[0].add_term(bias, zeros_.data(), float(weight * (1 - prior_.mean)));
    generative_[0].add_term(bias, ones_.data(), float(weight * prior_.mean));
  }

  std::span<const Word> states(size_t layer, size_t row) const {
    return sweep_[layer].states.view().row(row);
  }

  // The states that the generative model has to explain.
  std::span<const Word> generated(size_t layer, size_t example, size_t pass) const {
    return layer == 0 && decisions_ ? sweep_.data_of(pass).states.row(0)
                                    : states(layer, layer == 0 ? example : pass);
  }

  void learn(View connections, LayerGradient& gradient, double rate, uint64_t step,
             const State& state) {
    const Update plain = plan_update(settings.optimizer, rate, step);
    gradient.apply(connections, with_penalties(plain, settings.optimizer, rate), plain,
                   state.moment_distance(), sweep_.scratch());
  }

  std::shared_ptr<const Decisions> decisions_;
  std::optional<Smoothing> smoothing_;
  PriorRows prior_;
  std::vector<Word> zeros_;
  std::vector<Word> ones_;
  std::vector<LayerGradient> lateral_;
  std::vector<LayerGradient> generative_;
  std::vector<LayerGradient> recognition_;
  BitMatrix examples_;
  BitMatrix counted_;
  Sweep sweep_;
  SampleWeights weights_;
};

}  // namespace

std::unique_ptr<Trainer> make_minibatch_trainer(const Settings& settings, const Dataset& data) {
  return std::make_unique<MinibatchTrainer>(settings, data);
}

}  // namespace helmholtz
