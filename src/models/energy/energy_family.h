// The Cooperative Energy Hierarchy as a Family, and those of its functions that have files of their
// own.
#pragma once

#include "models/family.h"

namespace helmholtz {

const Family& energy_family();

std::unique_ptr<Trainer> make_energy_trainer(const Settings& settings, const Dataset& data);
std::vector<uint64_t> energy_stage_starts(const Settings& settings);

// The first layer's filters, and which of them each second-layer unit pools.
std::vector<Picture> energy_pictures(const Fitted& model, const LiveUnits& live);

}  // namespace helmholtz
