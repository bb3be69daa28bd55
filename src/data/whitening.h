// The energy model's view of its data: PCA whitening, then contrast compression.
#pragma once

#include "core/matrix.h"

namespace helmholtz {

// y = (x - mean) * matrix, and then gain * y / rms(y)^contrast.
struct Whitening {
  Matrix mean;    // [1, width]
  Matrix matrix;  // [width, dimensions]
  double contrast = 0;
  double gain = 1;  // restores unit variance
};

// With `dimensions` 0 it keeps every direction in which the rows vary.
Whitening fit_whitening(ConstView rows, size_t dimensions, double contrast);

Matrix whiten(const Whitening& whitening, ConstView rows);
Matrix unwhiten(const Whitening& whitening, ConstView whitened);

}  // namespace helmholtz
