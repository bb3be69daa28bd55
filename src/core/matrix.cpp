#include "core/matrix.h"

#include <sys/mman.h>

#include <bit>
#include <cmath>
#include <cstdint>
#include <new>
#include <numeric>

namespace helmholtz {

// Large arrays ask for huge pages, which spare most page faults and most misses of the TLB.
void* allocate_lines(size_t bytes) {
  constexpr size_t kHugePage = size_t{1} << 21U;
  const bool large = bytes >= kHugePage;
  void* memory = nullptr;
  if (posix_memalign(&memory, large ? kHugePage : kLine * sizeof(float), bytes) != 0)
    throw std::bad_alloc();
  if (large) madvise(memory, bytes, MADV_HUGEPAGE);
  return memory;
}

void copy_rows(ConstView from, View to) {
  if (from.stride == from.cols && to.stride == from.cols) {
    std::copy_n(from.data, from.rows * from.cols, to.data);
    return;
  }
  for (size_t r = 0; r < from.rows; ++r) std::copy_n(from[r], from.cols, to[r]);
}

Matrix rows_at(ConstView matrix, std::span<const size_t> rows, size_t most) {
  Matrix chosen;
  for (const size_t row : rows.first(std::min(most, rows.size()))) chosen.append(matrix.row(row));
  return chosen;
}

double length_of(std::span<const float> row) {
  return std::sqrt(std::transform_reduce(row.begin(), row.end(), row.begin(), 0.0));
}

bool all_finite(std::span<const float> values) {
  // An exponent of all ones carries into the sign bit. Unlike std::isfinite, this vectorises.
  uint32_t carries = 0;
  for (const float value : values) {
    carries |= (std::bit_cast<uint32_t>(value) & 0x7F800000U) + 0x00800000U;
  }
  return carries >> 31U == 0;
}

}  // namespace helmholtz
