// What a table's cells hold beside their bins: which are missing, their levels within their bins,
// and the text of any that training never saw. It goes on a stack of its own, with no
// floating-point step.
#pragma once

#include "analysis/codec/bit_stack.h"
#include "data/coding.h"

namespace helmholtz {

// It refuses a real column, whose cells the levels do not give back.
void require_discrete(const Coding& coding, const std::vector<std::string>& names);

struct CodedCells {
  Examples rows;  // a cell that is no level is a gap here
  std::vector<uint32_t> details;
};

// Block by block, from the first row on. The table must outlive it.
class DetailEncoder {
 public:
  DetailEncoder(const Coding& coding, const CellTable& table);

  CodedCells encode(size_t first, size_t count) const;

 private:
  const Coding& coding_;
  size_t columns_;
  std::vector<uint32_t> levels_;          // [rows, columns]
  std::map<size_t, std::string> others_;  // by their place in that
};

class DetailDecoder {
 public:
  DetailDecoder(const Coding& coding, std::vector<uint32_t> details, size_t rows);

  // [rows, columns]: on for a cell that has a level, and so a bin that the model codes.
  ConstBits modelled() const { return modelled_; }

  // Once for each row, in order.
  CellRow next_row(const Word* states);

 private:
  const Coding& coding_;
  BitStack stack_;
  BitMatrix modelled_;
  size_t row_ = 0;
};

uint32_t fingerprint_of(const Coding& coding, uint32_t before);

}  // namespace helmholtz
