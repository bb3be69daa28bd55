#include "formats/sparse_rows.h"

#include <algorithm>
#include <cmath>

#include "core/error.h"

namespace helmholtz {
namespace {

template <class T>
void add_rows_as(const FileHead& head, std::span<const SparseEntry> entries, RowSink& rows) {
  std::vector<T> row(head.shape[0]);
  for (size_t r = 0; r < head.rows; ++r) {
    size_t count = 0;
    for (; count < entries.size() && entries[count].row == r; ++count)
      row[entries[count].column] += T(entries[count].value);
    rows.add(std::span<const T>(row), "row", r + 1);
    for (const SparseEntry& entry : entries.first(count)) row[entry.column] = 0;
    entries = entries.subspan(count);
  }
}

}  // namespace

size_t as_index(double number) {
  if (!(number >= 0 && number < 1e15) || number != std::floor(number))
    refuse("the file is damaged: {} is no index or size", number);
  return size_t(number);
}

void add_sparse_rows(const FileHead& head, std::vector<SparseEntry> entries, RowSink& rows) {
  for (const SparseEntry& entry : entries) {
    if (entry.row >= head.rows || entry.column >= head.shape[0])
      refuse("the file is damaged: a value lies outside its {} x {} matrix", head.rows,
             head.shape[0]);
  }
  rows.begin(head);
  const auto place = [](const SparseEntry& entry) { return std::pair(entry.row, entry.column); };
  std::ranges::sort(entries, {}, place);
  const bool bits =
      std::ranges::all_of(entries, [](const SparseEntry& entry) { return entry.value == 1; }) &&
      std::ranges::adjacent_find(entries, {}, place) == entries.end();
  (bits ? add_rows_as<uint8_t> : add_rows_as<double>)(head, entries, rows);
}

std::vector<SparseEntry> compressed_entries(std::span<const double> starts,
                                            std::span<const double> columns,
                                            std::span<const double> values) {
  std::vector<SparseEntry> entries;
  for (size_t row = 0; row + 1 < starts.size(); ++row) {
    const size_t end = as_index(starts[row + 1]);
    if (as_index(starts[row]) != entries.size() || end > std::min(columns.size(), values.size()))
      refuse("the file is damaged: the lists of its sparse matrix do not fit each other");
    for (size_t i = entries.size(); i < end; ++i)
      entries.push_back({row, as_index(columns[i]), values[i]});
  }
  return entries;
}

void transpose(std::vector<SparseEntry>& entries) {
  for (SparseEntry& entry : entries) std::swap(entry.row, entry.column);
}

}  // namespace helmholtz
