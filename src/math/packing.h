// From real numbers to bits.
#pragma once

#include "core/bits.h"

namespace helmholtz {

// Sets each bit whose value is at most the bound.
void pack_at_most(std::span<const float> values, float bound, Word* bits);

// Packs a row of zeros and ones; false if it holds anything else. It needs no alignment.
bool pack_binary(std::span<const float> values, Word* bits);

}  // namespace helmholtz
