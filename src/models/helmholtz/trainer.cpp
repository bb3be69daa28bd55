#include "models/helmholtz/trainer.h"

namespace helmholtz {

MachineTrainer::MachineTrainer(const Settings& settings, const Dataset& data)
    : settings(settings.model),
      own(settings.own<MachineSettings>()),
      data(data),
      all_settings_(settings) {
  for (size_t s = 0; s < data.range.count; ++s) {
    batches_.emplace_back(data, data.range.first + s, settings.model.seed);
  }
}

MachineTrainer::Rates MachineTrainer::rates_at(uint64_t step) const {
  const Schedule& recognition = own.recognition_rate;
  const PerLayer<double>& generative = settings.optimizer.rate.rates_at(step);
  return {generative, recognition.phases.empty() ? generative : recognition.rates_at(step),
          decay_factor(settings.optimizer.decay, step, settings.steps)};
}

void MachineTrainer::constrain_after(uint64_t step, const Connections<float>& net) const {
  const uint64_t period = own.nonnegative_every;
  if (period == 0 || (step + 1) % period != 0) return;
  zero_negatives(weights_of(net.generative[0]).with_padding());
}

std::unique_ptr<Trainer> make_machine_trainer(const Settings& settings, const Dataset& data) {
  const OptimizerSettings& optimizer = settings.model.optimizer;
  const MachineSettings& own = settings.own<MachineSettings>();
  const bool online = own.algorithm == Algorithm::wake_sleep && settings.model.batch == 1 &&
                      optimizer.kind == Optimizer::sgd && optimizer.weight_decay == 0 &&
                      optimizer.lasso == 0 && own.prior_rows == 0 &&
                      own.laterals == Laterals::none && !data.profile.coding;
  return online ? make_online_trainer(settings, data) : make_minibatch_trainer(settings, data);
}

}  // namespace helmholtz
