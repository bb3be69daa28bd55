// The free energy of an example x, which bounds its cost, and its likelihood, both from
// explanations h that recognition draws:
//
//     F = mean of log q(h | x) - log p(x, h)        p(x) = mean of p(x, h) / q(h | x)
//
// F is the energy, -log p(x, h), less the entropy, -log q(h | x). A layer's share is its own terms
// of both.
#pragma once

#include <vector>

#include "models/fitted.h"
#include "models/helmholtz/machine.h"

namespace helmholtz {

Evaluation plan_machine_evaluation(const Fitted& model, const Examples& examples,
                                   const EvaluationRequest& request);

// Without `samples`, here and in a request, the likelihood comes from a Posterior.
LikelihoodMeter machine_likelihoods(const Fitted& model, Auto<size_t> samples);

enum class Score { free_energy_in_bits, log_likelihood_in_nats };

// A column with each example's score, from `samples` explanations of it.
Matrix score_examples(const Machine& machine, const Examples& examples, Score score, size_t samples,
                      uint64_t seed);

}  // namespace helmholtz
