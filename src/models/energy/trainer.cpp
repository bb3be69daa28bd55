#include <cmath>
#include <numeric>
#include <optional>

#include "data/batches.h"
#include "math/dense.h"
#include "models/energy/energy_family.h"
#include "models/energy/learning_layer.h"
#include "models/energy/maximum_likelihood.h"
#include "models/optimizer.h"

namespace helmholtz {
namespace {

constexpr double kWorstCondition = 300;

// Steps during which the layers from `first` to `top` learn, and those above them are absent.
struct Stage {
  uint64_t begin;
  uint64_t end;
  size_t first;
  size_t top;
};

// Layer by layer, the first layer gets 8 parts of the steps and each further one 5.
std::vector<Stage> plan_stages(const Settings& settings) {
  const size_t depth = settings.model.depth();
  if (energy_of(settings).training == Training::joint)
    return {{0, settings.model.steps, 0, depth - 1}};
  std::vector<Stage> stages;
  for (size_t l = 0; l < depth; ++l) {
    stages.push_back({l == 0 ? 0 : stages.back().end,
                      settings.model.steps * (8 + 5 * l) / (3 + 5 * depth), l, l});
  }
  return stages;
}

Hierarchy part_of(Hierarchy hierarchy, size_t first, size_t end) {
  hierarchy.layers = {hierarchy.layers.begin() + ptrdiff_t(first),
                      hierarchy.layers.begin() + ptrdiff_t(end)};
  return hierarchy;
}

class EnergyTrainer final : public Trainer {
 public:
  EnergyTrainer(const Settings& settings, const Dataset& data)
      : settings_(settings),
        own_(energy_of(settings)),
        data_(data),
        stages_(plan_stages(settings)),
        points_(settings.model.batch, data.settings.dimensions),
        probes_(own_.probes, points_) {
    for (size_t s = 0; s < data.range.count; ++s)
      batches_.emplace_back(data, data.range.first + s, settings.model.seed);
    loss_.keeps_top_output = is_natural();
  }

  void initialize(State& state) const override {
    *state[kEpsilonArray].data = float(own_.epsilon);
    start(stages_[0], state);
    if (fits_likelihood(settings_))
      MaximumLikelihood::start_chains(
          part_of(hierarchy_in(state, settings_), 0, stages_[0].top + 1), data_.sample.values,
          state);
  }

  void check_stage(const State& state, uint64_t step) const override {
    if (own_.training != Training::greedy) return;
    const size_t below = stage_at(step).first - 1;
    const std::vector<double> values = singular_values(state[layer_array(below, "weights")]);
    if (values.front() < kWorstCondition * values.back()) return;
    refuse(
        "--training greedy cannot carry the energy through layer {}: its weights are ill "
        "conditioned ({:.2g}, "
        "and the limit is {}). Give it --constraint orthogonal:2, or train jointly",
        below + 1, values.front() / values.back(), kWorstCondition);
  }

  void advance(State& state, size_t shard, uint64_t step, uint64_t count) override {
    for (const uint64_t end = step + count; step < end;) {
      const Stage& stage = stage_at(step);
      if (step == stage.begin && step > 0) start(stage, state);
      const uint64_t until = std::min(end, stage.end);
      advance_within(stage, state, shard, step, until);
      step = until;
    }
  }

 private:
  bool is_natural() const { return settings_.model.optimizer.kind == Optimizer::natural; }

  const Stage& stage_at(uint64_t step) const {
    return *std::ranges::find_if(stages_, [&](const Stage& stage) { return step < stage.end; });
  }

  void start(const Stage& stage, State& state) const {
    for (size_t l = stage.first; l <= stage.top; ++l) {
      Landscape below;
      if (l > 0)
        below.ascend(part_of(hierarchy_in(state, settings_), 0, l), data_.sample.values, true);
      LearningLayer(settings_, l, state).start(l == 0 ? data_.sample.values : below[l - 1].output);
    }
  }

  void advance_within(const Stage& stage, State& state, size_t shard, uint64_t step, uint64_t end) {
    // In greedy training the loss sees only the one layer, in the space under it.
    const size_t hidden_below = own_.training == Training::greedy ? stage.first : 0;
    Hierarchy active = part_of(hierarchy_in(state, settings_), hidden_below, stage.top + 1);
    if (hidden_below > 0 && carried_through_ != hidden_below) {
      frozen_ = state.without_moments();
      propagation_.emplace(part_of(hierarchy_in(frozen_, settings_), 0, hidden_below));
      carried_through_ = hidden_below;
    }
    std::vector<LearningLayer> layers;
    for (size_t l = stage.first; l <= stage.top; ++l) layers.emplace_back(settings_, l, state);
    const View epsilon = state[kEpsilonArray];

    for (; step < end; ++step) {
      const bool by_chains = fits_likelihood(settings_);
      const EnergyBatch batch =
          next_batch(shard, step, hidden_below > 0, !by_chains && active.layers.size() > 1);
      active.epsilon = *epsilon.data;
      if (by_chains) {
        Stream stream(settings_.model.seed, Purpose::training, uint32_t(shard), step);
        likelihood_.find_gradients(active, batch.points, state, stream);
      } else {
        loss_.find_gradients(active, batch, stage.first - hidden_below);
      }
      const Landscape& landscape = by_chains ? likelihood_.landscape() : loss_.landscape();
      const PerLayer<double>& rates = settings_.model.optimizer.rate.rates_at(step);
      const double decay = decay_factor(settings_.model.optimizer.decay, step - stage.begin,
                                        stage.end - stage.begin);
      const auto stepper = [&](double rate) {
        return Stepper{settings_.model.optimizer, decay * rate, step - stage.begin,
                       state.moment_distance()};
      };
      for (size_t l = stage.first; l <= stage.top; ++l) {
        const size_t seen_as = l - hidden_below;
        LearningLayer& layer = layers[l - stage.first];
        const ConstView inputs = seen_as > 0 ? landscape[seen_as - 1].output
                                             : (by_chains ? likelihood_.points() : batch.points);
        layer.learn(by_chains ? likelihood_.gradients(seen_as) : loss_.gradients(seen_as),
                    is_natural() ? fisher_diagonal(landscape, seen_as, layer.standardised(inputs))
                                 : ScoreMatching::Gradients{},
                    stepper(rates[l]));
      }
      if (own_.learn_epsilon && stage.first == 0)
        learn_epsilon(epsilon,
                      by_chains ? likelihood_.epsilon_gradient()
                                : *epsilon.data * loss_.epsilon_gradient(points_),
                      stepper(rates[0]));
    }
  }

  EnergyBatch next_batch(size_t shard, uint64_t step, bool carried, bool probed) {
    batches_[shard - data_.range.first].fill(step * settings_.model.batch, points_);
    if (carried && propagation_) {
      propagation_->carry(points_);
      return {propagation_->points(), {}, propagation_->gradient()};
    }
    if (!probed) return {points_};
    Stream stream(settings_.model.seed, Purpose::training, uint32_t(shard), step);
    for (Matrix& probe : probes_) stream.fill_signs(probe, 1 / std::sqrt(float(probes_.size())));
    return {points_, probes_};
  }

  void learn_epsilon(View epsilon, double by_logarithm, const Stepper& stepper) const {
    Matrix gradient(1, 1);
    Matrix fisher(1, 1);
    *gradient[0] = float(by_logarithm);
    std::vector<double> terms(points_.rows());
    add_row_products(points_, points_, *epsilon.data, terms);
    *fisher[0] = float(std::transform_reduce(terms.begin(), terms.end(), terms.begin(), 0.0) /
                       double(terms.size()));
    stepper.step_positive(epsilon, gradient, fisher, 0);
  }

  const Settings& settings_;
  const EnergySettings& own_;
  const Dataset& data_;
  std::vector<Stage> stages_;
  std::vector<Batches> batches_;
  Matrix points_;
  std::vector<Matrix> probes_;
  ScoreMatching loss_;
  MaximumLikelihood likelihood_;
  State frozen_;  // which all shards share
  std::optional<Propagation> propagation_;
  size_t carried_through_ = 0;
};

}  // namespace

std::vector<uint64_t> energy_stage_starts(const Settings& settings) {
  std::vector<uint64_t> starts;
  for (const Stage& stage : plan_stages(settings)) {
    if (stage.first > 0) starts.push_back(stage.begin);
  }
  return starts;
}

std::unique_ptr<Trainer> make_energy_trainer(const Settings& settings, const Dataset& data) {
  return std::make_unique<EnergyTrainer>(settings, data);
}

}  // namespace helmholtz
