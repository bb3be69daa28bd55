#pragma once

#include <cstdint>
#include <vector>

#include "math/table_product.h"

namespace helmholtz {

// Products of a binary matrix with a real one. An object holds only scratch space.
class BitProduct {
 public:
  // out = states * matrix + bias, for states [n, k] and matrix [k, m]. A null bias stands for zero.
  // Each `group` consecutive rows may resemble each other, as the samples of one example do; where
  // they do, only their differences are summed.
  void multiply(ConstBits states, ConstView matrix, const float* bias, View out, size_t group = 1);

  Precision precision = Precision::full;  // where tables are the quickest method

 private:
  ConstBits majorities(ConstBits states, size_t group);
  void add_product(ConstBits states, ConstBits bases, ConstView matrix, ConstView start, View out);

  std::vector<uint32_t> lists_;
  BitMatrix majority_;
  Matrix majority_sums_;
  Matrix zeros_;
};

}  // namespace helmholtz
