// Dense linear algebra, on OpenBLAS and its LAPACK.
#pragma once

#include <span>
#include <vector>

#include "core/matrix.h"

namespace helmholtz {

// An operand of a product: a matrix, or `transposed(matrix)`.
struct Operand {
  Operand(ConstView values, bool flipped = false) : values(values), flipped(flipped) {}
  Operand(View values) : values(values) {}
  Operand(const Matrix& values) : values(values) {}

  ConstView values;
  bool flipped = false;
  std::span<const float> panels;  // the same values from `pack_panels`, if there are any

  size_t rows() const { return flipped ? values.cols : values.rows; }
  size_t cols() const { return flipped ? values.rows : values.cols; }
};

inline Operand transposed(ConstView values) { return {values, true}; }

// out = scale * a * b + keep * out
void multiply(Operand a, Operand b, View out, float scale = 1, float keep = 0);
Matrix product(Operand a, Operand b);
Matrix transpose(ConstView matrix);

// These work in double precision.

// Adds scale * rows^T * rows to the lower triangle of `sum`, the half that the eigensolver reads.
void add_gram_matrix(ConstView rows, double scale, std::vector<double>& sum);

struct Eigensystem {
  std::vector<double> values;  // largest first
  Matrix vectors;              // one a row
};
Eigensystem symmetric_eigensystem(std::vector<double> matrix, size_t size);
void check_eigensystem_size(size_t size);  // refuses one that LAPACK cannot count, from 32,767
std::vector<double> singular_values(ConstView matrix);  // largest first
double log_abs_determinant(ConstView square);

// Its rows, or its columns if those are fewer, by the QR decomposition.
Matrix orthonormalised(ConstView matrix);
Matrix pseudo_inverse(ConstView matrix);

}  // namespace helmholtz
