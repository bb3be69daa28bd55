#include "models/helmholtz/trainer.h"

namespace helmholtz {

MachineTrainer::MachineTrainer(const ModelSettings& settings, const Dataset& data)
    : settings(settings), data(data) {
  for (size_t s = 0; s < data.range.count; ++s) {
    batches_.emplace_back(data, data.range.first + s, settings.seed);
  }
}

MachineTrainer::Rates MachineTrainer::rates_at(uint64_t step) const {
  const Schedule& own = settings.helmholtz.recognition_rate;
  const PerLayer<double>& generative = settings.optimizer.rate.rates_at(step);
  return {generative, own.phases.empty() ? generative : own.rates_at(step),
          decay_factor(settings.optimizer.decay, step, settings.steps)};
}

void MachineTrainer::constrain_after(uint64_t step, const Connections<float>& net) const {
  const uint64_t period = settings.helmholtz.nonnegative_every;
  if (period == 0 || (step + 1) % period != 0) return;
  zero_negatives(net.generative[0].slice(0, net.width(1)).with_padding());
}

std::unique_ptr<Model> make_machine_trainer(const ModelSettings& settings, const Dataset& data) {
  const OptimizerSettings& optimizer = settings.optimizer;
  const bool online = settings.helmholtz.algorithm == Algorithm::wake_sleep &&
                      settings.batch == 1 && optimizer.kind == Optimizer::sgd &&
                      optimizer.weight_decay == 0 && optimizer.lasso == 0 &&
                      settings.helmholtz.prior_rows == 0;
  return online ? make_online_trainer(settings, data) : make_minibatch_trainer(settings, data);
}

}  // namespace helmholtz
