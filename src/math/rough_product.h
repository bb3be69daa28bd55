#pragma once

#include "math/dense.h"

namespace helmholtz {

// `multiply`, with the factors rounded to 16-bit whole numbers where that is quicker. Each row of
// `a` and each column of `b` is scaled to a length of 32,000 first. So no sum can overflow, and an
// entry is off by about 1e-5 of the product of those two lengths.
void multiply_roughly(Operand a, Operand b, View out, float scale = 1, float keep = 0);

}  // namespace helmholtz
