#include "models/optimizer.h"

#include <cmath>

namespace helmholtz {

size_t moments_of(Optimizer optimizer) {
  if (optimizer == Optimizer::sgd) return 0;
  return optimizer == Optimizer::momentum ? 1 : 2;
}

Update plan_update(const OptimizerSettings& settings, double rate, uint64_t earlier) {
  Update update{.optimizer = settings.kind, .first_decay = float(settings.momentum)};
  // The share of a running mean that has been filled since it started from zero.
  const auto filled = [&](double decay) {
    return double(earlier) * (1 - decay) > 40 ? 1 : 1 - std::pow(decay, double(earlier + 1));
  };
  if (settings.kind == Optimizer::adam) {
    update.second_decay = 0.999F;
    update.damping = 1e-16F;
    rate *= std::sqrt(filled(update.second_decay)) / filled(update.first_decay);
  } else if (settings.kind == Optimizer::natural) {
    update.second_decay = 0.99F;
    rate *= filled(update.second_decay);
  }
  update.rate = float(rate);
  return update;
}

Update with_penalties(Update update, const OptimizerSettings& settings, double rate) {
  update.shrink = float(1 - rate * settings.weight_decay);
  update.lasso = float(rate * settings.lasso);
  return update;
}

LazyUpdate plan_lazy_update(const OptimizerSettings& settings, double rate, uint64_t earlier) {
  const Update on = plan_update({.kind = Optimizer::adam, .momentum = 0}, rate, earlier);
  Update due = with_penalties(on, settings, rate);
  due.second_decay = float(std::pow(due.second_decay, kLazyPeriod));
  due.shrink = float(std::pow(due.shrink, kLazyPeriod));
  due.lasso *= kLazyPeriod;
  return {on, due, earlier % kLazyPeriod};
}

}  // namespace helmholtz
