#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "core/bits.h"
#include "core/matrix.h"
#include "data/data_settings.h"

namespace helmholtz {

// Binary rows as a model takes them. Without rows of `counted` units, all count: see decisions.h.
struct DataRows {
  ConstBits states;
  ConstBits counted = {};

  DataRows slice(size_t first, size_t count) const {
    return {states.slice(first, count), counted.rows > 0 ? counted.slice(first, count) : counted};
  }
};

// Rows of data: binary ones as `bits`, any others as `values`.
struct Examples {
  BitMatrix bits;
  Matrix values;
  ImageShape image;

  // What to add to a model's cost of each row, in that cost's unit, or none. For a generator's
  // draws this is a control variate: its mean cost less what it spent on the draw, which keeps the
  // mean and removes most of the noise. For a table's cells it is their
  // cost within their bins. For whitened rows it is the price of lying off the training
  // data's subspace, less the logarithm of the warp's Jacobian.
  std::vector<float> cost_offsets;

  BitMatrix counted;                  // beside `bits`, unless all of them count
  std::vector<float> baseline_costs;  // for whitened rows: in nats, under one Gaussian

  double cost_offset(size_t row) const { return cost_offsets.empty() ? 0 : cost_offsets[row]; }
  DataRows rows() const { return {bits, counted}; }
  bool binary() const { return bits.cols() > 0; }
  size_t count() const { return binary() ? bits.rows() : values.rows(); }
  size_t width() const { return binary() ? bits.cols() : values.cols(); }
};

// Both give padded rows, whatever they are given.
Examples select_rows(const Examples& examples, std::span<const uint32_t> rows);
Examples slice_rows(const Examples& examples, size_t first, size_t most);

std::vector<double> column_means(const Examples& examples);

// The size and a checksum of the values, as in "4x3-f92002ae".
std::string fingerprint_of(const Examples& examples);

// Whether both hold the same rows equally often, in whatever order.
bool are_same_rows(const Examples& first, const Examples& second);

}  // namespace helmholtz
