// The energy model's held-out loss and log-likelihood, which is minus the mean energy, less log Z.
#pragma once

#include "models/energy/partition.h"
#include "models/fitted.h"

namespace helmholtz {

// `request.samples` counts annealed chains in each direction. The closed form is used where there
// is one, unless the request names a number of annealing steps.
Evaluation plan_energy_evaluation(const Hierarchy& hierarchy, const Profile& profile, uint64_t seed,
                                  const Examples& examples, const EvaluationRequest& request);

// log Z as an evaluation with so many `chains` gives it. It refuses an estimate that did not
// converge.
double estimate_log_partition(const Fitted& model, size_t chains);

}  // namespace helmholtz
