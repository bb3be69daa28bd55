#pragma once

#include "settings/settings.h"

namespace helmholtz {

size_t moments_of(Optimizer optimizer);

// The update that follows `earlier` others, without the penalties.
Update plan_update(const OptimizerSettings& settings, double rate, uint64_t earlier);

// The same with weight decay and the lasso, which act on weights and on nothing else.
Update with_penalties(Update update, const OptimizerSettings& settings, double rate);

}  // namespace helmholtz
