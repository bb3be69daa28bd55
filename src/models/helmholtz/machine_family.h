// The Helmholtz machine as a Family, and those of its functions that have files of their own.
#pragma once

#include "models/family.h"

namespace helmholtz {

const Family& machine_family();

// activities: each unit's probability. cleaned: the likeliest data, given the likeliest first
// layer. cost: the free energy in bits. log-likelihood: in nats, by importance sampling.
std::optional<Recognizer> machine_recognizer(const Fitted& model,
                                             const RecognitionRequest& request);

// A Hinton diagram of first-layer units, as in figure 8 of Frey, Dayan and Hinton.
std::vector<Picture> machine_pictures(const Fitted& model, const LiveUnits& live);

}  // namespace helmholtz
