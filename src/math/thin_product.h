#pragma once

#include "math/dense.h"

namespace helmholtz {

// `multiply`, for products with a short side. BLAS first copies both factors into a layout of its
// own, which pays only if every value is then used many times.
void multiply_thin(Operand a, Operand b, View out, float scale, float keep);

// A second factor laid out as `multiply_thin` reads it, for one that serves many times unchanged.
Floats pack_panels(Operand b);

}  // namespace helmholtz
