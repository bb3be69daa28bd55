#pragma once

#include "math/dense.h"

namespace helmholtz {

// `multiply`, for products with a short side. BLAS first copies both factors into a layout of its
// own, which pays only if every value is then used many times.
void multiply_thin(Operand a, Operand b, View out, float scale, float keep);

// A second factor laid out as `multiply_thin` reads it, for one that serves many times unchanged.
Floats pack_panels(Operand b);

// A factor whose entries are not floats, but each two 16-bit whole numbers from along the inner
// axis.
struct PairedFactor {
  Operand pairs;
  const float* steps;  // what 1 stands for, in each row of a first factor or column of a second
};

bool can_multiply_pairs();  // with the instruction set in use
void multiply_pairs(const PairedFactor& a, const PairedFactor& b, View out, float scale,
                    float keep);

}  // namespace helmholtz
