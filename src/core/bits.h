// Matrices of binary states: column c is bit c % 64 of a row's word c / 64. Spare bits are zero.
#pragma once

#include <bit>
#include <cstdint>
#include <span>
#include <vector>

#include "core/matrix.h"

namespace helmholtz {

static_assert(std::endian::native == std::endian::little, "kernels address words by their bytes");

using Word = uint64_t;
constexpr size_t kWordBits = 64;

constexpr size_t words_for(size_t bits) { return divide_up(bits, kWordBits); }
constexpr Word low_bits(size_t count) {
  return count >= kWordBits ? ~Word{0} : (Word{1} << count) - 1;
}
inline bool get_bit(const Word* row, size_t col) {
  return ((row[col / kWordBits] >> (col % kWordBits)) & 1U) != 0;
}
inline void set_bit(Word* row, size_t col, bool on = true) {
  row[col / kWordBits] |= Word(on) << (col % kWordBits);
}

inline void flip_bit(Word* row, size_t col) {
  row[col / kWordBits] ^= Word{1} << (col % kWordBits);
}
inline void assign_bit(Word* row, size_t col, bool on) {
  if (get_bit(row, col) != on) flip_bit(row, col);
}

// `cols` counts bits and `stride` counts words.
template <class W>
struct BitMatrixView {
  W* data = nullptr;
  size_t rows = 0;
  size_t cols = 0;
  size_t stride = 0;

  W* operator[](size_t row) const { return data + row * stride; }
  std::span<W> row(size_t index) const { return {(*this)[index], words_for(cols)}; }
  BitMatrixView slice(size_t first, size_t count) const {
    return {(*this)[first], count, cols, stride};
  }
  // `first` must be a multiple of 64, and so must `count` unless it reaches the row's end.
  BitMatrixView columns(size_t first, size_t count) const {
    return {data + first / kWordBits, rows, count, stride};
  }
  operator BitMatrixView<const W>() const { return {data, rows, cols, stride}; }
};

using Bits = BitMatrixView<Word>;
using ConstBits = BitMatrixView<const Word>;

class BitMatrix {
 public:
  BitMatrix() = default;
  BitMatrix(size_t rows, size_t cols) { reshape(rows, cols); }

  // Keeps its memory, for use as a workspace. Rows survive if the width stays the same.
  void reshape(size_t rows, size_t cols) {
    if (cols != cols_) words_.clear();
    rows_ = rows;
    cols_ = cols;
    if (words_.size() < rows * stride()) words_.resize(rows * stride());
  }

  void reserve(size_t rows) { words_.reserve(rows * stride()); }

  size_t rows() const { return rows_; }
  size_t cols() const { return cols_; }
  Word* operator[](size_t row) { return words_.data() + row * stride(); }
  const Word* operator[](size_t row) const { return words_.data() + row * stride(); }
  Bits view() { return {words_.data(), rows_, cols_, stride()}; }
  ConstBits view() const { return {words_.data(), rows_, cols_, stride()}; }
  operator Bits() { return view(); }
  operator ConstBits() const { return view(); }

 private:
  size_t stride() const { return words_for(cols_); }

  std::vector<Word, LineAllocator<Word>> words_;
  size_t rows_ = 0;
  size_t cols_ = 0;
};

// Calls `visit` with the column of each bit that is on.
template <class Visit>
void for_each_one(std::span<const Word> row, const Visit& visit) {
  for (size_t w = 0; w < row.size(); ++w) {
    for (Word rest = row[w]; rest != 0; rest &= rest - 1) {
      visit(w * kWordBits + size_t(std::countr_zero(rest)));
    }
  }
}

// Reshapes `to` as needed.
void transpose(ConstBits from, BitMatrix& to);

// Packs bytes of 0 and 1; false if there is any other.
bool pack_binary(std::span<const uint8_t> values, Word* bits);

// Cuts a string of bits into rows. It reads one word past the string's end.
void cut_into_rows(const Word* string, Bits rows);

Matrix to_floats(ConstBits bits);

}  // namespace helmholtz
