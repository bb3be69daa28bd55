// The equal mixture of several models of the same data, p(x) = mean of p_m(x).
#pragma once

#include "models/fitted.h"

namespace helmholtz {

struct EnsembleMember {
  Fitted model;
  const Examples& examples;  // the same rows for all, as this one takes them
};

// Of the request it heeds the rows and the samples.
Evaluation plan_ensemble_evaluation(const std::vector<EnsembleMember>& members,
                                    const EvaluationRequest& request);

}  // namespace helmholtz
