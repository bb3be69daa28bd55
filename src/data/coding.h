// Between a table's cells and the bits that a Helmholtz machine takes. column.h has a cell's bin,
// and decisions.h a bin's bits.
#pragma once

#include <memory>

#include "data/cell_table.h"
#include "data/column.h"
#include "data/decisions.h"
#include "data/examples.h"

namespace helmholtz {

struct Coding {
  std::vector<Column> columns;
  Decisions decisions;  // whose leaves are the bins

  explicit Coding(std::vector<Column> all);

  static std::shared_ptr<const Coding> of_bits(size_t width);
};

// The table's kinds are settled. `bins` of 0 leaves their number to the data. The pixels of
// `images` share their levels.
Coding fit_coding(const CellTable& table, std::span<const uint32_t> training_rows, size_t bins,
                  bool images);

// "Columns: 2 categorical (species, island); 1 real (mass); gaps in 1 (mass)"
std::string kinds_in_words(const Coding& coding, const std::vector<std::string>& names);

// "; training never saw the values of 3 cells, such as 'x' in column 2", or nothing.
std::string unseen_in_words(const Coding& coding, const CellTable& table);

// The cost offsets hold what the bins leave open, in bits.
Examples encode_cells(const Coding& coding, const CellTable& table);

using CellRow = std::vector<OwnedCell>;

// Draws within each bin or, with no stream, takes its best guess.
CellRow decode_cells(const Coding& coding, const Word* states, Stream* stream);

// The same as numbers, for pictures. A word stands as its level.
Matrix decode_numbers(const Coding& coding, const Examples& examples);

}  // namespace helmholtz
