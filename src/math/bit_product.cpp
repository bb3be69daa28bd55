#include "math/bit_product.h"

#include <utility>

#include "core/assert.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "math/bit_product.cpp"
#include <hwy/foreach_target.h>  // must come before any other header of Highway

#include "math/sums-inl.h"

#ifndef HELMHOLTZ_BIT_PRODUCT_SIZES
#define HELMHOLTZ_BIT_PRODUCT_SIZES
namespace helmholtz {
constexpr size_t kBlockRows = 128;   // of the states, whose lists are made at once
constexpr size_t kBlockDepth = 256;  // rows of the matrix, of which a tile should stay in the cache
}  // namespace helmholtz
#endif

HWY_BEFORE_NAMESPACE();
namespace helmholtz::HWY_NAMESPACE {

// One block of rows and depth. Row r of `out` starts from row (first + r) / group of `start`, and
// is measured against that row of `bases`, if there are any.
struct ProductBlock {
  ConstBits states;
  ConstBits bases;
  size_t first;
  size_t group;
  ConstView matrix;
  ConstView start;
  size_t start_group;
  View out;
};

HWY_INLINE void multiply_block(const ProductBlock& block, uint32_t* lists) {
  // Row r adds the list from ends[2r] to ends[2r + 1] and subtracts the one that follows.
  std::array<uint32_t*, 2 * kBlockRows + 1> ends;
  std::array<const float*, kBlockRows> starts;
  const size_t depth = block.states.cols;
  ends[0] = lists;
  for (size_t r = 0; r < block.out.rows; ++r) {
    const Word* row = block.states[r];
    starts[r] = block.start[uint32_t(block.first + r) / uint32_t(block.start_group)];
    if (block.bases.rows == 0) {
      ends[2 * r + 2] = ends[2 * r + 1] = list_ones(row, depth, ends[2 * r]);
      continue;
    }
    const Word* base = block.bases[uint32_t(block.first + r) / uint32_t(block.group)];
    std::array<Word, words_for(kBlockDepth)> gained;
    std::array<Word, words_for(kBlockDepth)> lost;
    for (size_t w = 0; w < words_for(depth); ++w) {
      gained[w] = row[w] & ~base[w];
      lost[w] = base[w] & ~row[w];
    }
    ends[2 * r + 1] = list_ones(gained.data(), depth, ends[2 * r]);
    ends[2 * r + 2] = list_ones(lost.data(), depth, ends[2 * r + 1]);
  }

  const size_t stride = block.matrix.stride;
  const View out = block.out;
  for_each_tile(out.cols, kWidestTile, [&]<size_t kVectors>(size_t col) HWY_ATTR {
    const float* matrix = block.matrix.data + col;
    for (size_t r = 0; r < out.rows; ++r) {
      Tile<kVectors> sum(starts[r] + col);
      sum.add_rows(matrix, stride, ends[2 * r], ends[2 * r + 1]);
      const uint32_t* const end = ends[2 * r + 2];
      for (const uint32_t* lost = ends[2 * r + 1]; lost < end; ++lost) {
        sum.subtract(matrix + *lost * stride);
      }
      sum.store_to(out[r] + col);
    }
  });
}

void multiply_blocks(ConstBits states, ConstBits bases, ConstView matrix, ConstView start, View out,
                     uint32_t* lists) {
  const size_t group = out.rows / start.rows;
  size_t inner = 0;
  do {
    const size_t depth = std::min(kBlockDepth, matrix.rows - inner);
    const size_t word = inner / kWordBits;
    for (size_t first = 0; first < out.rows; first += kBlockRows) {
      const size_t rows = std::min(kBlockRows, out.rows - first);
      multiply_block(
          {.states = {states[first] + word, rows, depth, states.stride},
           .bases = {bases.rows > 0 ? bases.data + word : nullptr, bases.rows, depth, bases.stride},
           .first = first,
           .group = group,
           .matrix = matrix.slice(inner, depth),
           .start = inner == 0 ? start : ConstView(out),
           .start_group = inner == 0 ? group : 1,
           .out = out.slice(first, rows)},
          lists);
    }
    inner += depth;
  } while (inner < matrix.rows);
}

// The bits in which each row differs from its base or, with no bases, those that are on.
size_t count_differences(ConstBits states, ConstBits bases) {
  const size_t group = states.rows / std::max<size_t>(bases.rows, 1);
  size_t count = 0;
  for (size_t g = 0; g * group < states.rows; ++g) {
    for (size_t w = 0; w < words_for(states.cols); ++w) {
      const Word base = bases.rows > 0 ? bases[g][w] : 0;
      for (size_t r = g * group; r < (g + 1) * group; ++r)
        count += hwy::PopCount(states[r][w] ^ base);
    }
  }
  return count;
}

}  // namespace helmholtz::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace helmholtz {

HWY_EXPORT(multiply_blocks);
HWY_EXPORT(count_differences);

// A vote among up to 15 rows of each group, counted in four bit planes for 64 units at a time.
ConstBits BitProduct::majorities(ConstBits states, size_t group) {
  const size_t voters = std::min<size_t>(group, 15);
  const size_t head_start = 8 - (voters / 2 + 1);  // so that a majority sets the top plane
  majority_.reshape(states.rows / group, states.cols);
  for (size_t g = 0; g < majority_.rows(); ++g) {
    for (size_t w = 0; w < words_for(states.cols); ++w) {
      std::array<Word, 4> planes{};
      for (size_t p = 0; p < 3; ++p) planes[p] = Word{0} - (head_start >> p) % 2;
      for (size_t r = 0; r < voters; ++r) {
        Word carry = states[g * group + r][w];
        for (Word& plane : planes) carry &= std::exchange(plane, plane ^ carry);
      }
      majority_[g][w] = planes[3];
    }
  }
  return majority_;
}

void BitProduct::add_product(ConstBits states, ConstBits bases, ConstView matrix, ConstView start,
                             View out) {
  lists_.resize(kBlockRows * kBlockDepth + 8);
  HWY_DYNAMIC_DISPATCH(multiply_blocks)(states, bases, matrix, start, out, lists_.data());
}

void BitProduct::multiply(ConstBits states, ConstView matrix, const float* bias, View out,
                          size_t group) {
  HELMHOLTZ_ASSERT(states.cols == matrix.rows && states.rows == out.rows &&
                   matrix.cols == out.cols);
  HELMHOLTZ_ASSERT(is_padded(matrix) && is_padded(out) && group > 0 && states.rows % group == 0);
  if (out.rows == 0) return;
  if (bias == nullptr) {
    if (zeros_.cols() < out.cols) zeros_.reshape(1, out.cols);
    bias = zeros_[0];
  }
  const ConstView start{bias, 1, out.cols, 0};

  // The three methods' costs, as measured, in additions of one row.
  const auto count = HWY_DYNAMIC_DISPATCH(count_differences);
  const size_t by_lists = count(states, {}) + 2 * states.rows;
  const size_t by_tables = (matrix.rows + 8) * (precision == Precision::half ? states.rows / 10 + 4
                                                                             : states.rows / 5 + 6);
  if (group > 2 && out.cols > 2 * kLine) {
    const ConstBits bases = majorities(states, group);
    const size_t by_differences = count(bases, {}) + count(states, bases) + 8 * states.rows;
    if (by_differences < std::min(by_lists, by_tables)) {
      majority_sums_.reshape(bases.rows, out.cols);
      add_product(bases, {}, matrix, start, majority_sums_);
      add_product(states, bases, matrix, majority_sums_, out);
      return;
    }
  }
  if (by_tables < by_lists && matrix.rows > 0 &&
      multiply_by_tables(states, matrix, bias, out, precision))
    return;
  add_product(states, {}, matrix, start, out);
}

}  // namespace helmholtz
#endif
