// The free energy with its parts (equations 9, 11 and 12), and the likelihood.
#pragma once

#include <vector>

#include "models/evaluation.h"
#include "models/helmholtz/machine.h"

namespace helmholtz {

Evaluation plan_machine_evaluation(const Machine& machine, const DataSettings& data,
                                   const Examples& examples, const EvaluationRequest& request);

// Each example's free energy in bits, as the mean over `samples` explanations.
std::vector<double> example_costs(const Machine& machine, const Examples& examples, size_t samples,
                                  uint64_t seed);

}  // namespace helmholtz
