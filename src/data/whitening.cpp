#include "data/whitening.h"

#include <cmath>
#include <numeric>

#include "core/error.h"
#include "core/limits.h"
#include "math/dense.h"

namespace helmholtz {
namespace {

constexpr size_t kBlockRows = 512;

// Calls `visit(first, block)` for blocks of rows with the mean taken off.
template <class Visit>
void for_each_centred_block(ConstView rows, const float* mean, const Visit& visit) {
  Matrix block;
  for (size_t first = 0; first < rows.rows; first += kBlockRows) {
    block.reshape(std::min(kBlockRows, rows.rows - first), rows.cols);
    for (size_t r = 0; r < block.rows(); ++r) {
      std::transform(rows[first + r], rows[first + r] + rows.cols, mean, block[r], std::minus());
    }
    visit(first, block.view());
  }
}

double mean_square(std::span<const float> row) {
  return std::transform_reduce(row.begin(), row.end(), row.begin(), 0.0) / double(row.size());
}

// Multiplies each row by gain * rms^power.
void rescale_rows(View rows, double gain, double power) {
  for (size_t r = 0; r < rows.rows; ++r) {
    const double square = mean_square(rows.row(r));
    const auto factor = float(square > 0 ? gain * std::pow(square, power / 2) : 0);
    for (float& value : rows.row(r)) value *= factor;
  }
}

// Columns in metres beside columns in microns differ in variance by more than any threshold could
// allow for, so the rank is counted on the correlations.
size_t rank_of(std::vector<double> covariance, size_t width) {
  std::vector<double> scale(width);
  for (size_t c = 0; c < width; ++c) {
    const double variance = covariance[c * width + c];
    scale[c] = variance > 0 ? 1 / std::sqrt(variance) : 0;
  }
  for (size_t i = 0; i < covariance.size(); ++i)
    covariance[i] *= scale[i / width] * scale[i % width];
  const std::vector<double> values = symmetric_eigensystem(std::move(covariance), width).values;
  return size_t(std::ranges::count_if(values, [](double value) { return value > 1e-9; }));
}

}  // namespace

Whitening fit_whitening(ConstView rows, size_t dimensions, double contrast) {
  const size_t width = rows.cols;
  require_memory(40 * double(width) * double(width), fmt::format("whitening {} columns", width));
  Whitening whitening{Matrix(1, width), {}, contrast};
  std::vector<double> sums(width);
  for (size_t r = 0; r < rows.rows; ++r) {
    std::transform(sums.begin(), sums.end(), rows[r], sums.begin(), std::plus());
  }
  for (size_t c = 0; c < width; ++c) whitening.mean[0][c] = float(sums[c] / double(rows.rows));

  std::vector<double> covariance(width * width);
  for_each_centred_block(rows, whitening.mean[0], [&](size_t /*first*/, ConstView block) {
    add_gram_matrix(block, 1 / double(rows.rows), covariance);
  });
  const Eigensystem axes = symmetric_eigensystem(covariance, width);
  const size_t rank = std::min(
      rank_of(std::move(covariance), width),
      size_t(std::ranges::count_if(axes.values, [](double variance) { return variance > 0; })));
  if (rank == 0) refuse("every column of the training data is constant");
  if (dimensions > rank) refuse("--dimensions {}: the data varies in only {}", dimensions, rank);
  if (dimensions == 0) dimensions = rank;
  whitening.matrix = transpose(axes.vectors.view().slice(0, dimensions));
  for (size_t c = 0; c < width; ++c) {
    for (size_t k = 0; k < dimensions; ++k)
      whitening.matrix[c][k] /= float(std::sqrt(axes.values[k]));
  }

  if (contrast > 0) {
    double variance = 0;
    for_each_centred_block(rows, whitening.mean[0], [&](size_t /*first*/, ConstView block) {
      const Matrix white = product(block, whitening.matrix);
      for (size_t r = 0; r < white.rows(); ++r) {
        variance += std::pow(mean_square(white.view().row(r)), 1 - contrast);
      }
    });
    whitening.gain = float(std::sqrt(double(rows.rows) / variance));  // as a run file holds it
  }
  return whitening;
}

Matrix whiten(const Whitening& whitening, ConstView rows) {
  Matrix result(rows.rows, whitening.matrix.cols());
  for_each_centred_block(rows, whitening.mean[0], [&](size_t first, ConstView block) {
    multiply(block, whitening.matrix, result.view().slice(first, block.rows));
  });
  if (whitening.contrast > 0) rescale_rows(result, whitening.gain, -whitening.contrast);
  return result;
}

Matrix unwhiten(const Whitening& whitening, ConstView whitened) {
  Matrix white(whitened);
  if (whitening.contrast > 0) {
    const double power = 1 / (1 - whitening.contrast);
    rescale_rows(white, std::pow(whitening.gain, -power), power - 1);
  }
  Matrix rows = product(white, pseudo_inverse(whitening.matrix));
  for (size_t r = 0; r < rows.rows(); ++r) {
    std::transform(rows[r], rows[r] + rows.cols(), whitening.mean[0], rows[r], std::plus());
  }
  return rows;
}

}  // namespace helmholtz
