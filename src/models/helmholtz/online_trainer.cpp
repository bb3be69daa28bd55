#include "math/activity.h"
#include "models/helmholtz/trainer.h"

namespace helmholtz {
namespace {

class OnlineTrainer final : public MachineTrainer {
 public:
  OnlineTrainer(const Settings& settings, const Dataset& data) : MachineTrainer(settings, data) {
    layers_.emplace_back(data.width);
    size_t draws = padded(data.width);
    for (const size_t width : settings.model.hidden) {
      layers_.emplace_back(width);
      draws += 2 * padded(width);
    }
    layers_.emplace_back(0);
    uniforms_.resize(draws);
  }

  void advance(State& state, size_t shard, uint64_t step, uint64_t count) override {
    const Connections<float> net = connections_in(state);
    Batches& batches = batches_of(shard);
    for (const uint64_t end = step + count; step < end; ++step) {
      Stream stream(settings.seed, Purpose::training, uint32_t(shard), step);
      batches.fill(step, stream, {layers_[0].bits.data(), 1, data.width, 0});
      list_active_units(layers_[0]);
      stream.fill_uniform(uniforms_);
      next_uniform_ = uniforms_.data();
      const Rates rates = rates_at(step);
      wake(net, rates);
      sleep(net, rates);
      constrain_after(step, net);
    }
  }

 private:
  void draw(const View& connections, size_t from, size_t to) {
    draw_activity(connections, layers_[from], next_uniform_, layers_[to]);
    next_uniform_ += padded(connections.cols);
  }

  // The delta rule, W += rate * inputs^T (states - probabilities), has the generative connections
  // predict what recognition chose.
  void wake(const Connections<float>& net, const Rates& rates) {
    for (size_t l = 0; l < net.depth(); ++l) draw(net.recognition[l], l, l + 1);
    for (size_t l = 0; l <= net.depth(); ++l) {
      apply_delta_rule(net.generative[l], layers_[l + 1], layers_[l],
                       float(rates.decay * rates.generative[l]));
    }
  }

  // The same rule has the recognition connections recover the causes of a fantasy.
  void sleep(const Connections<float>& net, const Rates& rates) {
    for (size_t l = net.depth() + 1; l-- > 0;) draw(net.generative[l], l + 1, l);
    for (size_t l = 0; l < net.depth(); ++l) {
      apply_delta_rule(net.recognition[l], layers_[l], layers_[l + 1],
                       float(rates.decay * rates.recognition[l]));
    }
  }

  std::vector<Activity> layers_;  // and one of no units above the top
  Floats uniforms_;
  const float* next_uniform_ = nullptr;
};

}  // namespace

std::unique_ptr<Trainer> make_online_trainer(const Settings& settings, const Dataset& data) {
  return std::make_unique<OnlineTrainer>(settings, data);
}

}  // namespace helmholtz
