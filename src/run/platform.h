// What the bits of a result depend on: the version, build, instruction set and BLAS kernel.
#pragma once

#include <string>

#include "cluster/team.h"

namespace helmholtz {

// Has all ranks use the best instruction set that each of them can, so that it does not matter
// which takes a run or a shard. A BLAS kernel cannot be changed once it is loaded.
void agree_on_instruction_set(const Team& world);

// Each that the team's ranks have, with " and " between them. All ranks must call it.
std::string platforms_of(const Team& team);

}  // namespace helmholtz
