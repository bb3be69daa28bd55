// The product of a binary matrix with a real one by the method of the four Russians: one look-up
// for four states, however many of them are on. The tables hold whole numbers of a step that each
// column chooses for itself.
#pragma once

#include "core/bits.h"
#include "core/matrix.h"

namespace helmholtz {

// How finely a column is rounded: to 2^-30 or 2^-15 of the largest sum that 256 of its rows can
// give. With 15 bits two columns share a lane, so the product takes half the time.
// Small matrices, and all under plain C++, keep full precision even if half is asked for.
enum class Precision { full, half };

// out = states * matrix + bias. False if the matrix has values so large that rounding would matter;
// `out` is then undefined.
bool multiply_by_tables(ConstBits states, ConstView matrix, const float* bias, View out,
                        Precision precision);

}  // namespace helmholtz
