// A table as it was read: numbers at full precision, words and gaps.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "data/data_settings.h"
#include "formats/row_sink.h"

namespace helmholtz {

// One column's cells. Zeros take no memory, so a sparse file stays sparse.
class CellColumn {
 public:
  // The rows must come in order. `line` says where a word was first seen.
  void add(size_t row, const TextCell& cell, size_t line);

  // Calls `visit(row, cell)` for the first `rows`. A number has no text unless it would be written
  // back in another way, as 007 and TRUE would.
  template <class Visit>
  void for_each(size_t rows, const Visit& visit) const {
    auto entry = entries_.begin();
    for (size_t row = 0; row < rows; ++row) {
      if (entry == entries_.end() || entry->row != row) {
        visit(row, TextCell{"", 0});
        continue;
      }
      visit(row, TextCell{words_[entry->word], entry->number, are_labels_[entry->word]});
      ++entry;
    }
  }

  size_t first_line_of(std::string_view word) const { return lines_[places_.find(word)->second]; }

  std::string title;               // as in "column 'age'" or "column 3"
  std::optional<ColumnKind> kind;  // by an option; in a training file, settled later
  bool is_nominal = false;         // as the file declares
  bool gap_is_level = false;
  bool keeps_spellings = false;  // apart, even if `label_key` is the same for them

 private:
  struct Entry {
    uint32_t row;
    uint32_t word;
    double number;
  };

  std::vector<Entry> entries_;
  std::vector<std::string> words_{""};
  std::vector<size_t> lines_{0};
  std::vector<bool> are_labels_{false};
  std::map<std::string, uint32_t, std::less<>> places_;
};

struct CellTable {
  size_t rows = 0;
  std::vector<CellColumn> columns;
};

// Blank, NA, ?, NaN and the like. "None" is a gap only `among_numbers`, since it is often a
// category.
bool is_gap(const TextCell& cell, bool among_numbers);

// The same for "Male", "male" and "male.". A short code keeps its case, as in the genotypes AA and
// Aa.
std::string label_key(std::string_view label);

// A checksum for each row, in which all gaps are alike, and all ways to write one number.
std::vector<uint64_t> row_hashes(const CellTable& table);
std::string fingerprint_of(const CellTable& table);

}  // namespace helmholtz
