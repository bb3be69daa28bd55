#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "core/bits.h"
#include "core/matrix.h"
#include "data/data_settings.h"

namespace helmholtz {

// Rows of data: binary ones as `bits`, any others as `values`.
struct Examples {
  BitMatrix bits;
  Matrix values;
  ImageShape image;
  std::vector<std::string> columns;  // their names, if the file had a header

  // For draws from a generator: the bits that it spent on each, less its mean cost. Subtracting
  // this from a model's cost keeps the mean and removes most of the noise.
  std::vector<float> luck;

  bool binary() const { return bits.cols() > 0; }
  size_t count() const { return binary() ? bits.rows() : values.rows(); }
  size_t width() const { return binary() ? bits.cols() : values.cols(); }
};

// Rows that are visited at random would each wait on main memory, unless asked for ahead.
template <class T>
void prefetch(std::span<T> row) {
  const auto bytes = std::as_bytes(row);
  for (size_t at = 0; at < std::min<size_t>(bytes.size(), 512); at += 64)
    __builtin_prefetch(&bytes[at]);
}

std::vector<uint32_t> count_from(size_t first, size_t count);

// Both give padded rows, whatever they are given.
Examples select_rows(const Examples& examples, std::span<const uint32_t> rows);
Examples slice_rows(const Examples& examples, size_t first, size_t most);

std::vector<double> column_means(const Examples& examples);

// Grey values become bits, or for `afresh` probabilities, which training draws from at each visit.
// `split` keeps the draws for different files apart.
Examples binarize(const Examples& grey, const DataSettings& settings, Binarize how, uint32_t split);

}  // namespace helmholtz
