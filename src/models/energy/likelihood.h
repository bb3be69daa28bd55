// The energy model's held-out loss and log-likelihood.
#pragma once

#include <optional>
#include <string>

#include "data/examples.h"
#include "models/energy/hierarchy.h"
#include "models/evaluation.h"

namespace helmholtz {

// Known only for one square Student-t layer without epsilon.
std::optional<double> exact_log_partition(const Hierarchy& hierarchy);

// `request.samples` counts annealed chains. The closed form is used where there is one, unless the
// request names a number of annealing steps.
Evaluation plan_energy_evaluation(const Hierarchy& hierarchy, const Whitening& whitening,
                                  uint64_t seed, const Examples& examples,
                                  const EvaluationRequest& request);

// The mean under the unit Gaussian, which whitening has fitted to the training rows.
double gaussian_log_likelihood(ConstView whitened);

// What the log-likelihood is a density over.
std::string likelihood_space(const DataSettings& data);

}  // namespace helmholtz
