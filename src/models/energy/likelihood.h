// The energy model's held-out loss and log-likelihood.
#pragma once

#include <optional>
#include <string>

#include "models/energy/hierarchy.h"
#include "models/fitted.h"

namespace helmholtz {

// Known only for one square Student-t layer without epsilon.
std::optional<double> exact_log_partition(const Hierarchy& hierarchy);

// `request.samples` counts annealed chains. The closed form is used where there is one, unless the
// request names a number of annealing steps.
Evaluation plan_energy_evaluation(const Hierarchy& hierarchy, const Whitening& whitening,
                                  uint64_t seed, const Examples& examples,
                                  const EvaluationRequest& request);

// log Z as an evaluation with so many `chains` gives it.
double estimate_log_partition(const Fitted& model, size_t chains);

}  // namespace helmholtz
