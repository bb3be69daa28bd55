// The energy model's view of its data: PCA whitening, then contrast compression.
#pragma once

#include <cstdint>
#include <vector>

#include "core/matrix.h"

namespace helmholtz {

// y = (x - mean) * matrix, and then gain * y / rms(y)^contrast.
struct Whitening {
  Matrix mean;    // [1, width]
  Matrix matrix;  // [width, dimensions]
  double contrast = 0;
  double gain = 1;  // restores unit variance
};

// Some rows of a matrix, or all. The matrix need not be padded.
struct ChosenRows {
  ChosenRows(const Matrix& all);
  ChosenRows(ConstView from, std::vector<uint32_t> numbers)
      : from(from), numbers(std::move(numbers)) {}

  ConstView from;
  std::vector<uint32_t> numbers;
};

// With `dimensions` 0 it keeps every direction in which the rows vary.
Whitening fit_whitening(const ChosenRows& rows, size_t dimensions, double contrast);

// The result is appended to `store`, which thereby decides on padding.
Matrix whiten(const Whitening& whitening, const ChosenRows& rows, Matrix store = {});
Matrix unwhiten(const Whitening& whitening, ConstView whitened);

}  // namespace helmholtz
