// Dense matrices by rows. Every row starts on a cache line and is padded to whole lines, so that
// kernels never handle a partial vector. Padding holds zeros unless a function says otherwise.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <span>
#include <vector>

namespace helmholtz {

constexpr size_t kLine = 16;  // floats in a cache line

constexpr size_t divide_up(size_t count, size_t unit) { return (count + unit - 1) / unit; }
constexpr size_t padded(size_t cols) { return divide_up(cols, kLine) * kLine; }

// A long row gets an odd number of lines: otherwise a column falls into few sets of the cache.
constexpr size_t row_stride(size_t cols) {
  const size_t lines = divide_up(cols, kLine);
  return (lines > 16 ? lines | 1U : lines) * kLine;
}

// Memory that starts on a cache line, for std::free.
void* allocate_lines(size_t bytes);

template <class T>
struct LineAllocator {
  using value_type = T;
  T* allocate(size_t count) { return static_cast<T*>(allocate_lines(count * sizeof(T))); }
  void deallocate(T* memory, size_t /*count*/) { std::free(memory); }
  bool operator==(const LineAllocator&) const = default;
};

using Floats = std::vector<float, LineAllocator<float>>;

template <class T>
struct MatrixView {
  T* data = nullptr;
  size_t rows = 0;
  size_t cols = 0;
  size_t stride = 0;

  T* operator[](size_t row) const { return data + row * stride; }
  std::span<T> row(size_t index) const { return {(*this)[index], cols}; }
  std::span<T> with_padding() const { return {data, rows * stride}; }
  MatrixView slice(size_t first, size_t count) const {
    return {(*this)[first], count, cols, stride};
  }
  MatrixView columns(size_t first, size_t count) const {
    return {data + first, rows, count, stride};
  }
  operator MatrixView<const T>() const { return {data, rows, cols, stride}; }
};

using View = MatrixView<float>;
using ConstView = MatrixView<const float>;

inline ConstView repeated_row(const float* row, size_t rows, size_t cols) {
  return {row, rows, cols, 0};
}

// Asks for the start of a row that will soon be read. The processor foresees the rest of a long
// one.
template <class T>
void prefetch(std::span<T> row, size_t most_bytes = 512) {
  const auto bytes = std::as_bytes(row);
  for (size_t at = 0; at < std::min(bytes.size(), most_bytes); at += 64)
    __builtin_prefetch(&bytes[at]);
}
inline void prefetch_whole(ConstView matrix) {
  for (size_t r = 0; r < matrix.rows; ++r) prefetch(matrix.row(r), SIZE_MAX);
}

void copy_rows(ConstView from, View to);
double length_of(std::span<const float> row);  // Euclidean
bool all_finite(std::span<const float> values);

inline std::vector<float> without_padding(ConstView matrix) {
  std::vector<float> values(matrix.rows * matrix.cols);
  copy_rows(matrix, {values.data(), matrix.rows, matrix.cols, matrix.cols});
  return values;
}

class Matrix {
 public:
  Matrix() = default;
  Matrix(size_t rows, size_t cols) { reshape(rows, cols); }
  explicit Matrix(ConstView values) : Matrix(values.rows, values.cols) { copy_rows(values, *this); }

  // An empty store of rows. It has no padding, so no kernel may be given it.
  static Matrix unpadded(size_t cols) {
    Matrix store;
    store.cols_ = store.stride_ = cols;
    return store;
  }

  // Keeps its memory, for use as a workspace. Rows survive if the width stays the same.
  void reshape(size_t rows, size_t cols) {
    if (cols != cols_) {
      values_.clear();
      stride_ = row_stride(cols);
    }
    rows_ = rows;
    cols_ = cols;
    if (values_.size() < rows * stride_) values_.resize(rows * stride_);
  }
  void reserve(size_t rows) { values_.reserve(rows * stride_); }
  void append(ConstView rows) {
    reshape(rows_ + rows.rows, rows.cols);
    copy_rows(rows, view().slice(rows_ - rows.rows, rows.rows));
  }
  void append(std::span<const float> row) { append({row.data(), 1, row.size(), 0}); }
  void fill_with_zeros() { std::fill_n(values_.data(), rows_ * stride_, 0.0F); }

  size_t rows() const { return rows_; }
  size_t cols() const { return cols_; }
  float* operator[](size_t row) { return values_.data() + row * stride_; }
  const float* operator[](size_t row) const { return values_.data() + row * stride_; }
  View view() { return {values_.data(), rows_, cols_, stride_}; }
  ConstView view() const { return {values_.data(), rows_, cols_, stride_}; }
  operator View() { return view(); }
  operator ConstView() const { return view(); }

 private:
  Floats values_;
  size_t rows_ = 0;
  size_t cols_ = 0;
  size_t stride_ = 0;
};

// The first `most` of the chosen rows.
Matrix rows_at(ConstView matrix, std::span<const size_t> rows, size_t most);

}  // namespace helmholtz
