#include "data/whitening.h"

#include <cmath>
#include <numeric>

#include "core/error.h"
#include "core/limits.h"
#include "core/numbers.h"
#include "data/examples.h"
#include "math/dense.h"

namespace helmholtz {
namespace {

constexpr size_t kBlockRows = 512;

// Calls `visit` with blocks of rows that have had the mean taken off.
template <class Visit>
void for_each_centred_block(const ChosenRows& rows, const float* mean, const Visit& visit) {
  const auto& [from, numbers] = rows;
  Matrix block;
  for (size_t first = 0; first < numbers.size(); first += kBlockRows) {
    block.reshape(std::min(kBlockRows, numbers.size() - first), from.cols);
    for (size_t r = 0; r < block.rows(); ++r) {
      prefetch(from.row(numbers[std::min(first + r + 12, numbers.size() - 1)]));
      const float* row = from[numbers[first + r]];
      std::transform(row, row + from.cols, mean, block[r], std::minus());
    }
    visit(block.view());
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

// In how many directions the rows vary, or any smaller number that is at least `wanted`. Columns in
// metres beside columns in microns differ in variance by more than any threshold could allow for,
// so what the `variances` along the axes leave in doubt is counted on the correlations.
size_t rank_of(std::vector<double> covariance, const std::vector<double>& variances,
               size_t wanted) {
  constexpr double kLeastShare = 1e-9;
  const auto count_above = [](const std::vector<double>& values, double floor) {
    return size_t(std::ranges::count_if(values, [&](double value) { return value > floor; }));
  };
  const size_t certain = count_above(variances, kLeastShare * variances[0]);
  if (certain >= wanted) return certain;
  const size_t width = variances.size();
  std::vector<double> scale(width);
  for (size_t c = 0; c < width; ++c) {
    const double variance = covariance[c * width + c];
    scale[c] = variance > 0 ? 1 / std::sqrt(variance) : 0;
  }
  for (size_t i = 0; i < covariance.size(); ++i)
    covariance[i] *= scale[i / width] * scale[i % width];
  return std::min(
      count_above(symmetric_eigensystem(std::move(covariance), width).values, kLeastShare),
      count_above(variances, 0));
}

// The matrix's columns are orthogonal, so its inverse is its transpose with each row rescaled.
Matrix invert_axes(const Whitening& whitening) {
  Matrix inverse = transpose(whitening.matrix);
  for (size_t k = 0; k < inverse.rows(); ++k) {
    const std::span<float> axis = inverse.view().row(k);
    const double square = mean_square(axis) * double(axis.size());
    for (float& value : axis) value = float(value / square);
  }
  return inverse;
}

// Calls `visit` with what is left of each row after its part in the kept subspace is taken off.
template <class Visit>
void for_each_residual(const Whitening& whitening, const ChosenRows& rows, const Visit& visit) {
  const Matrix inverse = invert_axes(whitening);
  for_each_centred_block(rows, whitening.mean[0], [&](View block) {
    multiply(product(block, whitening.matrix), inverse, block, -1, 1);
    for (size_t r = 0; r < block.rows; ++r) visit(block.row(r));
  });
}

bool drops_directions(const Whitening& whitening) {
  return whitening.matrix.cols() < whitening.matrix.rows();
}

}  // namespace

ChosenRows::ChosenRows(const Matrix& all) : ChosenRows(all, count_from(0, all.rows())) {}

Whitening fit_whitening(const ChosenRows& rows, Auto<size_t> dimensions, double contrast) {
  const size_t width = rows.from.cols;
  const auto count = double(rows.numbers.size());
  in_context(fmt::format("whitening {} columns", width), [&] { check_eigensystem_size(width); });
  require_memory(40 * double(width) * double(width), fmt::format("whitening {} columns", width));
  Whitening whitening{Matrix(1, width), {}, contrast};
  std::vector<double> sums(width);
  for (const uint32_t r : rows.numbers)
    std::transform(sums.begin(), sums.end(), rows.from[r], sums.begin(), std::plus());
  for (size_t c = 0; c < width; ++c) whitening.mean[0][c] = float(sums[c] / count);

  std::vector<double> covariance(width * width);
  for_each_centred_block(rows, whitening.mean[0],
                         [&](ConstView block) { add_gram_matrix(block, 1 / count, covariance); });
  const Eigensystem axes = symmetric_eigensystem(covariance, width);
  const size_t rank =
      rank_of(std::move(covariance), axes.values, dimensions.is_auto() ? width : *dimensions);
  if (rank == 0) refuse("every column of the training data is constant");
  dimensions.settle(rank);
  if (dimensions > rank) refuse("--dimensions {}: the data varies in only {}", *dimensions, rank);
  whitening.matrix = transpose(axes.vectors.view().slice(0, dimensions));
  for (size_t c = 0; c < width; ++c) {
    for (size_t k = 0; k < dimensions; ++k)
      whitening.matrix[c][k] /= float(std::sqrt(axes.values[k]));
  }

  if (contrast > 0) {
    double variance = 0;
    for_each_centred_block(rows, whitening.mean[0], [&](ConstView block) {
      const Matrix white = product(block, whitening.matrix);
      for (size_t r = 0; r < white.rows(); ++r) {
        variance += std::pow(mean_square(white.view().row(r)), 1 - contrast);
      }
    });
    whitening.gain = float(std::sqrt(count / variance));  // as a run file holds it
  }
  return whitening;
}

Matrix whiten(const Whitening& whitening, const ChosenRows& rows, Matrix store) {
  store.reshape(0, whitening.matrix.cols());
  store.reserve(rows.numbers.size());
  Matrix white;
  for_each_centred_block(rows, whitening.mean[0], [&](ConstView block) {
    white.reshape(block.rows, store.cols());
    multiply(block, whitening.matrix, white);
    if (whitening.contrast > 0) rescale_rows(white, whitening.gain, -whitening.contrast);
    store.append(white);
  });
  return store;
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

std::vector<float> fit_tolerance(const Whitening& whitening, const ChosenRows& rows) {
  if (!drops_directions(whitening)) return {};
  std::vector<float> tolerance(rows.from.cols);
  // A constant column leaves no residual at all, and may still be rounded otherwise in a later
  // file.
  for (size_t c = 0; c < tolerance.size(); ++c)
    tolerance[c] = whitening.mean[0][c] == 0 ? 1e-6F : 1e-5F * std::abs(whitening.mean[0][c]);
  for_each_residual(whitening, rows, [&](std::span<const float> residual) {
    for (size_t c = 0; c < residual.size(); ++c)
      tolerance[c] = std::max(tolerance[c], 4 * std::abs(residual[c]));
  });
  return tolerance;
}

std::vector<float> bound_tolerance(const Whitening& whitening) {
  if (!drops_directions(whitening)) return {};
  const Matrix inverse = invert_axes(whitening);
  const double variance =
      mean_square(inverse.view().row(inverse.rows() - 1)) * double(inverse.cols());
  return std::vector(inverse.cols(), float(10 * std::sqrt(variance)));
}

std::vector<float> costs_off_subspace(const Whitening& whitening, std::span<const float> tolerance,
                                      const ChosenRows& rows) {
  std::vector<float> costs;
  if (tolerance.empty()) return costs;
  for_each_residual(whitening, rows, [&](std::span<const float> residual) {
    double excess = 1;
    for (size_t c = 0; c < residual.size(); ++c)
      excess = std::max(excess, std::abs(double(residual[c])) / tolerance[c]);
    costs.push_back(float(double(whitening.matrix.cols() + 1) * std::log(excess)));
  });
  return costs;
}

}  // namespace helmholtz
