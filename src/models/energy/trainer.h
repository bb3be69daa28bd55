#pragma once

#include "models/energy/hierarchy.h"
#include "models/model.h"

namespace helmholtz {

std::unique_ptr<Model> make_energy_trainer(const ModelSettings& settings, const Dataset& data);

}  // namespace helmholtz
