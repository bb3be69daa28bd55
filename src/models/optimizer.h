#pragma once

#include "settings/settings.h"

namespace helmholtz {

size_t moments_of(Optimizer optimizer);

// The update that follows `earlier` others, without the penalties.
Update plan_update(const OptimizerSettings& settings, double rate, uint64_t earlier);

// The same with weight decay and the lasso, which act on weights and on nothing else.
Update with_penalties(Update update, const OptimizerSettings& settings, double rate);

// Adam for weights whose gradient is zero in most steps. A gradient makes at once the whole move
// that its running mean would spread over the next steps. What the other steps do, which is to let
// the second moment fade and to apply the penalties, is done for a period at a time. So the work
// follows the gradients, and no weight has to remember when it was last visited.
constexpr uint64_t kLazyPeriod = 8;  // steps
struct LazyUpdate {
  Update when_on;
  Update when_due;  // with a gradient of zero
  uint64_t turn;    // which of the period's equal parts of the weights is due
};
LazyUpdate plan_lazy_update(const OptimizerSettings& settings, double rate, uint64_t earlier);

}  // namespace helmholtz
