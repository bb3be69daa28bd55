#include "data/cell_table.h"

#include <bit>
#include <cctype>
#include <cmath>

#include "core/error.h"
#include "core/text.h"
#include "formats/checksum.h"
#include "formats/text_cells.h"

namespace helmholtz {
namespace {

bool is_spelled_out(std::string_view number) {
  if (number.size() < 2) return false;
  return std::isalpha(uint8_t(number[0])) != 0 ||
         (number[0] == '0' && std::isdigit(uint8_t(number[1])) != 0);
}

}  // namespace

void CellColumn::add(size_t row, const TextCell& cell, size_t line) {
  uint32_t word = 0;
  if (!cell.text.empty() && (std::isnan(cell.number) || is_spelled_out(cell.text))) {
    const std::string_view text = without_apostrophe(cell.text);
    auto found = places_.find(text);
    if (found == places_.end()) {
      found = places_.emplace(text, words_.size()).first;
      words_.emplace_back(text);
      lines_.push_back(line);
      are_labels_.push_back(cell.is_label);
    }
    word = found->second;
  }
  if (word != 0 || cell.number != 0) entries_.push_back({uint32_t(row), word, cell.number});
}

bool is_gap(const TextCell& cell, bool among_numbers) {
  if (cell.is_label || !std::isnan(cell.number) || !is_missing(cell.text)) return false;
  const std::string word = lower_case(cell.text);
  return !word.ends_with("inf") && (among_numbers || word != "none");
}

std::string label_key(std::string_view label) {
  if (label.ends_with('.')) label.remove_suffix(1);
  const std::string lower = lower_case(label);
  return label.size() > 2 || lower == "no" ? lower : std::string(label);
}

std::vector<uint64_t> row_hashes(const CellTable& table) {
  std::vector<uint64_t> hashes(table.rows);
  for (const CellColumn& column : table.columns) {
    column.for_each(table.rows, [&](size_t row, const TextCell& cell) {
      auto value = std::bit_cast<uint64_t>(cell.number);
      if (std::isnan(cell.number)) value = is_gap(cell, false) ? 1 : checksum(cell.text);
      hashes[row] = std::rotl((hashes[row] ^ value) * 0x9E3779B97F4A7C15U, 29) + 1;
    });
  }
  return hashes;
}

std::string fingerprint_of(const CellTable& table) {
  return fmt::format("{}x{}-{:08x}", table.rows, table.columns.size(),
                     checksum(bytes_of(row_hashes(table))));
}

}  // namespace helmholtz
