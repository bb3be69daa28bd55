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
constexpr double kLeastShare = 1e-9;  // of the largest variance, in a direction that counts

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

// The mean, and the lower triangle of the covariance.
std::pair<Matrix, std::vector<double>> moments_of_rows(const ChosenRows& rows) {
  const size_t width = rows.from.cols;
  const auto count = double(rows.numbers.size());
  in_context(fmt::format("whitening {} columns", width), [&] { check_eigensystem_size(width); });
  require_memory(40 * double(width) * double(width), fmt::format("whitening {} columns", width));
  std::vector<double> sums(width);
  for (const uint32_t r : rows.numbers)
    std::transform(sums.begin(), sums.end(), rows.from[r], sums.begin(), std::plus());
  Matrix mean(1, width);
  for (size_t c = 0; c < width; ++c) mean[0][c] = float(sums[c] / count);
  std::vector<double> covariance(width * width);
  for_each_centred_block(rows, mean[0],
                         [&](ConstView block) { add_gram_matrix(block, 1 / count, covariance); });
  return {std::move(mean), std::move(covariance)};
}

// In place. Returns one over each column's standard deviation, or 0 for a constant one.
std::vector<double> to_correlations(std::vector<double>& covariance, size_t width) {
  std::vector<double> scales(width);
  for (size_t c = 0; c < width; ++c) {
    const double variance = covariance[c * width + c];
    scales[c] = variance > 0 ? 1 / std::sqrt(variance) : 0;
  }
  for (size_t i = 0; i < covariance.size(); ++i)
    covariance[i] *= scales[i / width] * scales[i % width];
  return scales;
}

// In how many directions the rows vary, or any smaller number that is at least `wanted`. Columns in
// metres beside columns in microns differ in variance by more than any threshold could allow for,
// so what the `variances` along the axes leave in doubt is counted on the correlations.
size_t rank_of(std::vector<double> covariance, const std::vector<double>& variances,
               size_t wanted) {
  const auto count_above = [](const std::vector<double>& values, double floor) {
    return size_t(std::ranges::count_if(values, [&](double value) { return value > floor; }));
  };
  const size_t certain = count_above(variances, kLeastShare * variances[0]);
  if (certain >= wanted) return certain;
  const size_t width = variances.size();
  to_correlations(covariance, width);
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

ChosenRows ChosenRows::thinned() const {
  const size_t count = std::min<size_t>(numbers.size(), 20'000);
  ChosenRows few{from, {}};
  for (size_t i = 0; i < count; ++i) few.numbers.push_back(numbers[i * numbers.size() / count]);
  return few;
}

std::vector<float> ChosenRows::sorted_column(size_t column) const {
  std::vector<float> values;
  for (const uint32_t r : numbers) values.push_back(from[r][column]);
  std::ranges::sort(values);
  return values;
}

Matrix ChosenRows::copy() const {
  Matrix rows(numbers.size(), from.cols);
  for (size_t r = 0; r < numbers.size(); ++r) std::ranges::copy(from.row(numbers[r]), rows[r]);
  return rows;
}

// In the axes of the correlations, the shrunk matrix is diagonal. Leaving a row out changes it by
// one outer product, whose effect the Sherman-Morrison formula gives.
GaussianFit cross_validate_gaussian(const ChosenRows& rows, Auto<double> shrinkage) {
  const size_t width = rows.from.cols;
  const auto count = double(rows.numbers.size());
  auto [mean, correlations] = moments_of_rows(rows);
  const std::vector<double> scales = to_correlations(correlations, width);
  const auto varying = width - size_t(std::ranges::count(scales, 0));
  if (varying == 0 || count < 3) return {0, 0, true};
  Eigensystem axes = symmetric_eigensystem(std::move(correlations), width);
  const bool degenerate = count > double(varying + 1) && axes.values[varying - 1] < kLeastShare;
  double log_scale = 0;
  for (size_t c = 0; c < width; ++c) {
    log_scale += scales[c] > 0 ? std::log(scales[c]) : 0;
    for (size_t k = 0; k < width; ++k) axes.vectors[k][c] *= float(scales[c]);
  }
  const Matrix projections = whiten({mean, transpose(axes.vectors)}, rows);
  const auto fit_at = [&](double share) {
    std::vector<double> precisions(width);
    double sum = log_scale;
    for (size_t k = 0; k < width; ++k) {
      precisions[k] =
          1 / ((1 - share) * std::max(axes.values[k], kLeastShare) * count / (count - 1) + share);
      if (k < varying) sum += std::log(precisions[k]) / 2;
    }
    for (size_t r = 0; r < projections.rows(); ++r) {
      double distance = 0;
      for (size_t k = 0; k < width; ++k)
        distance += precisions[k] * projections[r][k] * projections[r][k];
      const double left =
          std::max(1 - (1 - share) * count / std::pow(count - 1, 2) * distance, 1e-12);
      sum -= (std::log(left) + std::pow(count / (count - 1), 2) * distance / left) / (2 * count);
    }
    return GaussianFit{share, sum, degenerate};
  };
  if (degenerate || count >= 50 * double(varying)) shrinkage.settle(0);
  if (!shrinkage.is_auto()) return fit_at(shrinkage);
  std::vector<GaussianFit> fits;
  for (const double share :
       {0.0, 1e-4, 3e-4, 0.001, 0.003, 0.01, 0.03, 0.1, 0.2, 0.4, 0.6, 0.8, 0.9, 1.0})
    fits.push_back(fit_at(share));
  return std::ranges::max(fits, {}, &GaussianFit::log_likelihood);
}

double log_volume_change(const Whitening& whitening) {
  const Matrix axes = transpose(whitening.matrix);
  double sum = 0;
  for (size_t k = 0; k < axes.rows(); ++k) sum += std::log(length_of(axes.view().row(k)));
  return sum;
}

// A row is scaled by f = gain rms^-contrast, and its length by 1 - contrast times as much.
double log_jacobian_of_contrast(const Whitening& whitening, std::span<const float> compressed) {
  if (whitening.contrast == 0) return 0;
  const double log_rms_before =
      (std::log(std::max(mean_square(compressed), 1e-30)) / 2 - std::log(whitening.gain)) /
      (1 - whitening.contrast);
  return double(compressed.size()) *
             (std::log(whitening.gain) - whitening.contrast * log_rms_before) +
         std::log(1 - whitening.contrast);
}

Whitening fit_whitening(const ChosenRows& rows, Auto<size_t> dimensions, double contrast,
                        double shrinkage) {
  const size_t width = rows.from.cols;
  const auto count = double(rows.numbers.size());
  auto [mean, covariance] = moments_of_rows(rows);
  Whitening whitening{std::move(mean), {}, contrast};
  for (size_t i = 0; i < covariance.size() && shrinkage > 0; ++i)
    covariance[i] *= i / width == i % width ? 1 : 1 - shrinkage;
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
