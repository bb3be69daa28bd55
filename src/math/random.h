// Random streams. A stream is a pure function of its address, so nothing about it needs saving and
// no two users of randomness can disturb each other.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "core/matrix.h"

namespace helmholtz {

// These numbers decide every result: add to the end, and never renumber.
enum class Purpose : uint32_t {
  initial_weights,
  training,
  shuffle,
  split,
  pixel_order,
  binarization,
  validation_data,
  test_data,
  evaluation,
  sampling,
  patches,
  annealing,
  bootstrap,
  coding,
  rounding,
  search = 64,
};

// Sixteen xoshiro128++ generators side by side (Blackman and Vigna), whose states are the
// Threefry-4x32-20 (Salmon and others) encryptions of the address and the lane. The numbers are the
// same at every vector width.
class Stream {
 public:
  Stream(uint64_t seed, Purpose purpose, uint32_t shard, uint64_t step);

  // Both take whole, aligned lines.
  void fill(std::span<uint32_t> words);
  void fill_uniform(std::span<float> values);  // in (0, 1], and as fine as 2^-31 near 0

  void fill_normal(View values);
  void fill_signs(View values, float size);  // plus or minus `size`; the padding too

  uint32_t word();
  uint32_t below(uint32_t bound);
  double uniform() { return (word() + 0.5) * 0x1p-32; }

 private:
  alignas(64) std::array<uint32_t, 4 * kLine> state_;
  alignas(64) std::array<uint32_t, kLine> spare_;
  size_t spares_used_ = kLine;
};

std::vector<uint32_t> permutation(size_t count, const Stream& source);

}  // namespace helmholtz
