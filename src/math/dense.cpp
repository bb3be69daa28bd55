#include "math/dense.h"

#include <cblas.h>
#include <sys/mman.h>

#include <climits>
#include <cmath>

#include "core/assert.h"
#include "core/error.h"
#include "math/thin_product.h"

// Debian's OpenBLAS exports LAPACK but has no header for it. The trailing arguments are the lengths
// that Fortran passes with each character argument.
extern "C" {
void dsyevd_(const char* job, const char* triangle, const int* size, double* matrix,
             const int* stride, double* values, double* work, const int* work_size, int* integers,
             const int* integers_size, int* status, size_t, size_t);
void dgesdd_(const char* job, const int* rows, const int* cols, double* matrix, const int* stride,
             double* values, double* left, const int* left_stride, double* right,
             const int* right_stride, double* work, const int* work_size, int* integers,
             int* status, size_t);
void dgeqrf_(const int* rows, const int* cols, double* matrix, const int* stride, double* scales,
             double* work, const int* work_size, int* status);
void dorgqr_(const int* rows, const int* cols, const int* reflections, double* matrix,
             const int* stride, const double* scales, double* work, const int* work_size,
             int* status);
}

namespace helmholtz {
namespace {

// OpenBLAS maps one buffer when it first needs it, and tries for ever if a limit forbids that.
void reserve_blas_buffer() {
  static const bool kReserved = [] {
    constexpr size_t kBytes = size_t{129} << 20U;
    void* room = mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (room == MAP_FAILED)
      refuse("OpenBLAS needs {:.2f} GB more of memory than is left: see ulimit -v", kBytes / 1e9);
    munmap(room, kBytes);
    const double one = 1;
    double square = 0;
    cblas_dsyrk(CblasRowMajor, CblasLower, CblasTrans, 1, 1, 1, &one, 1, 0, &square, 1);
    return true;
  }();
  static_cast<void>(kReserved);
}

// LAPACK counts its workspace, and the entries of a matrix, in an int.
void check_lapack_count(double count, size_t rows, size_t cols) {
  if (count > INT_MAX)
    refuse("a matrix of {} x {} is too large for LAPACK to decompose", rows, cols);
}

// As they are handed to OpenBLAS.
std::vector<double> to_doubles(ConstView matrix) {
  reserve_blas_buffer();
  std::vector<double> copy(matrix.rows * matrix.cols);
  for (size_t r = 0; r < matrix.rows; ++r) std::ranges::copy(matrix.row(r), &copy[r * matrix.cols]);
  return copy;
}

// matrix = left * diag(values) * right, with left [rows, rank] and right [rank, cols].
struct Decomposition {
  std::vector<double> left;
  std::vector<double> values;
  std::vector<double> right;
};

// LAPACK sees the transpose of a matrix held by rows, so its two factors change places.
Decomposition decompose(ConstView matrix) {
  const int m = int(matrix.cols);
  const int n = int(matrix.rows);
  const int rank = std::min(m, n);
  check_lapack_count(std::max(4.0 * rank * rank + 7.0 * rank, 1.0 * m * n), matrix.rows,
                     matrix.cols);
  std::vector<double> copy = to_doubles(matrix);
  Decomposition result{std::vector<double>(matrix.rows * rank), std::vector<double>(rank),
                       std::vector<double>(matrix.cols * rank)};
  std::vector<int> integers(size_t{8} * rank);
  std::vector<double> work(1);
  int status = 0;
  const auto run = [&](int work_size) {
    dgesdd_("S", &m, &n, copy.data(), &m, result.values.data(), result.right.data(), &m,
            result.left.data(), &rank, work.data(), &work_size, integers.data(), &status, 1);
  };
  run(-1);
  work.resize(size_t(work[0]));
  run(int(work.size()));
  if (status != 0) fail("a singular value decomposition failed (LAPACK status {})", status);
  return result;
}

Matrix to_matrix(const std::vector<double>& values, size_t rows, size_t cols) {
  Matrix result(rows, cols);
  for (size_t r = 0; r < rows; ++r) std::copy_n(&values[r * cols], cols, result[r]);
  return result;
}

}  // namespace

void multiply(Operand a, Operand b, View out, float scale, float keep) {
  HELMHOLTZ_ASSERT(a.rows() == out.rows && a.cols() == b.rows() && b.cols() == out.cols);
  const auto order = [](Operand operand) { return operand.flipped ? CblasTrans : CblasNoTrans; };
  const size_t inner = a.cols();
  if (out.rows == 1 && !a.flipped && b.flipped) {
    reserve_blas_buffer();
    cblas_sgemv(CblasRowMajor, CblasNoTrans, int(out.cols), int(inner), scale, b.values.data,
                int(b.values.stride), a.values.data, 1, keep, out.data, 1);
  } else if (std::min({out.rows, inner, out.cols}) < (a.flipped ? 256 : 1024)) {  // as measured
    multiply_thin(a, b, out, scale, keep);
  } else {
    reserve_blas_buffer();
    cblas_sgemm(CblasRowMajor, order(a), order(b), int(out.rows), int(out.cols), int(inner), scale,
                a.values.data, int(a.values.stride), b.values.data, int(b.values.stride), keep,
                out.data, int(out.stride));
  }
}

Matrix product(Operand a, Operand b) {
  Matrix out(a.rows(), b.cols());
  multiply(a, b, out);
  return out;
}

Matrix transpose(ConstView matrix) {
  Matrix out(matrix.cols, matrix.rows);
  cblas_somatcopy(CblasRowMajor, CblasTrans, int(matrix.rows), int(matrix.cols), 1, matrix.data,
                  int(matrix.stride), out[0], int(out.view().stride));
  return out;
}

void add_gram_matrix(ConstView rows, double scale, std::vector<double>& sum) {
  HELMHOLTZ_ASSERT(sum.size() == rows.cols * rows.cols);
  const int width = int(rows.cols);
  cblas_dsyrk(CblasRowMajor, CblasLower, CblasTrans, width, int(rows.rows), scale,
              to_doubles(rows).data(), width, 1, sum.data(), width);
}

void check_eigensystem_size(size_t size) {
  const auto n = double(size);
  check_lapack_count(1 + 6 * n + 2 * n * n, size, size);
}

Eigensystem symmetric_eigensystem(std::vector<double> matrix, size_t size) {
  check_eigensystem_size(size);
  reserve_blas_buffer();
  const int n = int(size);
  std::vector<double> ascending(size);
  std::vector<double> work(1);
  std::vector<int> integers(1);
  int status = 0;
  const auto run = [&](int work_size, int integers_size) {
    dsyevd_("V", "U", &n, matrix.data(), &n, ascending.data(), work.data(), &work_size,
            integers.data(), &integers_size, &status, 1, 1);
  };
  run(-1, -1);
  work.resize(size_t(work[0]));
  integers.resize(size_t(integers[0]));
  run(int(work.size()), int(integers.size()));
  if (status != 0) fail("an eigendecomposition failed (LAPACK status {})", status);
  Eigensystem result{{ascending.rbegin(), ascending.rend()}, Matrix(size, size)};
  for (size_t k = 0; k < size; ++k) {
    std::copy_n(&matrix[(size - 1 - k) * size], size, result.vectors[k]);
  }
  return result;
}

std::vector<double> singular_values(ConstView matrix) { return decompose(matrix).values; }

double log_abs_determinant(ConstView square) {
  HELMHOLTZ_ASSERT(square.rows == square.cols);
  double sum = 0;
  for (const double value : singular_values(square)) sum += std::log(value);
  return sum;
}

Matrix orthonormalised(ConstView matrix) {
  if (matrix.rows > matrix.cols) return transpose(orthonormalised(transpose(matrix)));
  const int m = int(matrix.cols);
  const int n = int(matrix.rows);
  check_lapack_count(1.0 * m * n, matrix.rows, matrix.cols);
  const int work_size = 64 * n;  // enough for LAPACK's blocks
  std::vector<double> values = to_doubles(matrix);
  std::vector<double> scales(matrix.rows);
  std::vector<double> work(work_size);
  int status = 0;  // which tells only of illegal arguments
  dgeqrf_(&m, &n, values.data(), &m, scales.data(), work.data(), &work_size, &status);
  dorgqr_(&m, &n, &n, values.data(), &m, scales.data(), work.data(), &work_size, &status);
  return to_matrix(values, matrix.rows, matrix.cols);
}

Matrix pseudo_inverse(ConstView matrix) {
  Decomposition parts = decompose(matrix);
  const int rows = int(matrix.rows);
  const int cols = int(matrix.cols);
  const int rank = int(parts.values.size());
  for (size_t k = 0; k < parts.values.size(); ++k) {
    const double value = parts.values[k];
    cblas_dscal(cols, value > 0 ? 1 / value : 0, &parts.right[k * matrix.cols], 1);
  }
  std::vector<double> inverse(matrix.rows * matrix.cols);
  cblas_dgemm(CblasRowMajor, CblasTrans, CblasTrans, cols, rows, rank, 1, parts.right.data(), cols,
              parts.left.data(), rank, 0, inverse.data(), rows);
  return to_matrix(inverse, matrix.cols, matrix.rows);
}

}  // namespace helmholtz
