// Matrices that a file lists by their values that are not zero.
#pragma once

#include <vector>

#include "formats/row_sink.h"

namespace helmholtz {

struct SparseEntry {
  size_t row;
  size_t column;
  double value;
};

// Hands on one row at a time, for a `head` of one axis. Entries may come in any order, and those of
// one place add up. It refuses one that lies outside.
void add_sparse_rows(const FileHead& head, std::vector<SparseEntry> entries, RowSink& rows);

// Of a compressed matrix: row r has the entries from starts[r] up to starts[r + 1]. It refuses
// lists that do not fit each other.
std::vector<SparseEntry> compressed_entries(std::span<const double> starts,
                                            std::span<const double> columns,
                                            std::span<const double> values);
void transpose(std::vector<SparseEntry>& entries);

size_t as_index(double number);  // refuses anything else

}  // namespace helmholtz
