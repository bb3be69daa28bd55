// The energy model's view of its data: PCA whitening, then contrast compression.
#pragma once

#include <cstdint>
#include <vector>

#include "core/auto.h"
#include "core/matrix.h"

namespace helmholtz {

// y = (x - mean) * matrix, and then gain * y / rms(y)^contrast.
struct Whitening {
  Matrix mean;    // [1, width]
  Matrix matrix;  // [width, dimensions]
  double contrast = 0;
  double gain = 1;  // restores unit variance

  bool has_axes_of(const Whitening& other) const {
    return std::ranges::equal(matrix.view().with_padding(), other.matrix.view().with_padding());
  }
};

// Some rows of a matrix, or all. The matrix need not be padded.
struct ChosenRows {
  ChosenRows(const Matrix& all);
  ChosenRows(ConstView from, std::vector<uint32_t> numbers)
      : from(from), numbers(std::move(numbers)) {}

  // Of no more than 20,000 of the rows, evenly spread.
  ChosenRows thinned() const;
  std::vector<float> sorted_column(size_t column) const;
  Matrix copy() const;

  ConstView from;
  std::vector<uint32_t> numbers;
};

// One Gaussian for the rows, whose correlations are shrunk by the factor 1 - `shrinkage`.
struct GaussianFit {
  double shrinkage;
  double log_likelihood;  // the mean over the rows, each left out in turn, up to a constant
  bool degenerate;        // some columns that vary depend exactly on others
};

// Where it is left open, with the shrinkage that is likeliest.
GaussianFit cross_validate_gaussian(const ChosenRows& rows, Auto<double> shrinkage);

// Left to itself it keeps every direction in which the rows vary.
Whitening fit_whitening(const ChosenRows& rows, Auto<size_t> dimensions, double contrast,
                        double shrinkage = 0);

// The logarithm of the Jacobian of the linear step, within the subspace that it keeps.
double log_volume_change(const Whitening& whitening);

// That of contrast compression, at the row that came out of it.
double log_jacobian_of_contrast(const Whitening& whitening, std::span<const float> compressed);

// The result is appended to `store`, which thereby decides on padding.
Matrix whiten(const Whitening& whitening, const ChosenRows& rows, Matrix store = {});
Matrix unwhiten(const Whitening& whitening, ConstView whitened);

// Where whitening drops directions, the model cannot see how far a row lies along them. The
// tolerance says, for each column, how far from the kept subspace a row may be and still be like
// the training rows. It is empty if nothing is dropped.
std::vector<float> fit_tolerance(const Whitening& whitening, const ChosenRows& rows);

// The same without the rows: no dropped direction varies more than the last one that is kept.
std::vector<float> bound_tolerance(const Whitening& whitening);

// In nats for each row: 0 within the tolerance, and (d + 1) log(k) at k times the tolerance, which
// is how a Cauchy density in the d kept dimensions falls.
std::vector<float> costs_off_subspace(const Whitening& whitening, std::span<const float> tolerance,
                                      const ChosenRows& rows);

}  // namespace helmholtz
