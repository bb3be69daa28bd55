#include "core/bits.h"

#include <array>
#include <cstring>

namespace helmholtz {
namespace {

constexpr size_t kFewBits = 256;  // which are quicker moved one by one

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
      const Bits out = to.view().slice(left, std::min(kWordBits, from.cols - left));
      if (height * out.rows <= kFewBits) {
        for (size_t c = 0; c < out.rows; ++c) {
          Word column = 0;
          for (size_t r = 0; r < height; ++r) column |= Word(get_bit(from[top + r], left + c)) << r;
          out[c][top / kWordBits] = column;
        }
        continue;
      }
      Square square{};
      for (size_t r = 0; r < height; ++r) square[r] = from[top + r][left / kWordBits];
      transpose_blocks<kWordBits / 2>(square);
      for (size_t c = 0; c < out.rows; ++c) out[c][top / kWordBits] = square[c];
    }
  }
}

bool pack_binary(std::span<const uint8_t> values, Word* bits) {
  constexpr Word kOnes = 0x0101010101010101;
  constexpr Word kGatherer = 0x0102040810204080;  // times it, the top byte has a bit of each byte
  auto* out = reinterpret_cast<uint8_t*>(bits);
  Word seen = 0;
  const auto pack = [&](size_t first, size_t count) {
    Word eight = 0;
    std::memcpy(&eight, &values[first], count);
    seen |= eight;
    out[first / 8] = uint8_t(eight * kGatherer >> 56U);
  };
  const size_t whole = values.size() / 8 * 8;
  for (size_t first = 0; first < whole; first += 8) pack(first, 8);
  if (whole < values.size()) pack(whole, values.size() - whole);
  return (seen & ~kOnes) == 0;
}

void cut_into_rows(const Word* string, Bits rows) {
  for (size_t r = 0; r < rows.rows; ++r) {
    const Word* from = string + r * rows.cols / kWordBits;
    const size_t shift = r * rows.cols % kWordBits;
    for (size_t w = 0; w < words_for(rows.cols); ++w) {
      rows[r][w] = (from[w] >> shift | from[w + 1] << 1U << (kWordBits - 1 - shift)) &
                   low_bits(rows.cols - w * kWordBits);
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
