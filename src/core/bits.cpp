#include "core/bits.h"

#include <array>

namespace helmholtz {
namespace {

using Square = std::array<Word, kWordBits>;

// Exchanges the off-diagonal quarters of every block of twice `kHalf` rows, then of their halves.
template <size_t kHalf>
void transpose_blocks(Square& square) {
  constexpr Word kLeft = ~Word{0} / ((Word{1} << kHalf) + 1);
  for (size_t block = 0; block < kWordBits; block += 2 * kHalf) {
    for (size_t r = block; r < block + kHalf; ++r) {
      const Word difference = ((square[r] >> kHalf) ^ square[r + kHalf]) & kLeft;
      square[r] ^= difference << kHalf;
      square[r + kHalf] ^= difference;
    }
  }
  if constexpr (kHalf > 1) transpose_blocks<kHalf / 2>(square);
}

}  // namespace

void transpose(ConstBits from, BitMatrix& to) {
  to.reshape(from.cols, from.rows);
  for (size_t top = 0; top < from.rows; top += kWordBits) {
    const size_t height = std::min(kWordBits, from.rows - top);
    for (size_t left = 0; left < from.cols; left += kWordBits) {
      Square square{};
      for (size_t r = 0; r < height; ++r) square[r] = from[top + r][left / kWordBits];
      transpose_blocks<kWordBits / 2>(square);
      const Bits out = to.view().slice(left, std::min(kWordBits, from.cols - left));
      for (size_t c = 0; c < out.rows; ++c) out[c][top / kWordBits] = square[c];
    }
  }
}

Matrix to_floats(ConstBits bits) {
  Matrix values(bits.rows, bits.cols);
  for (size_t r = 0; r < bits.rows; ++r) {
    for_each_one(bits.row(r), [&](size_t c) { values[r][c] = 1; });
  }
  return values;
}

}  // namespace helmholtz
