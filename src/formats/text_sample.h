// The first records of a text file, and the separator that cuts them into a table.
#pragma once

#include <algorithm>

#include "formats/first_row.h"
#include "formats/text_cells.h"

namespace helmholtz {

inline bool is_number(std::string_view cell) { return value_with_point_or_comma(cell).has_value(); }

// The first records that are not blank, cut by one separator.
struct Sample {
  Delimiters delimiters;
  std::vector<std::string_view> records;
  std::vector<TextRow> rows;
  std::vector<size_t> lines;

  Sample(std::string_view text, bool complete, Delimiters delimiters) : delimiters(delimiters) {
    size_t bytes = 0;
    size_t plain = 0;  // records that cannot be comments
    for (size_t line = 1; !text.empty() && plain < 40 && (bytes < 100'000 || plain < 4);) {
      const size_t end = find_record_end(text, delimiters);
      if (end == std::string_view::npos && !complete) break;
      const std::string_view record = text.substr(0, end);
      text.remove_prefix(std::min(text.size(), record.size() + 1));
      if (!is_blank(record)) {
        records.push_back(record);
        split_cells(record, delimiters.separator, rows.emplace_back());
        lines.push_back(line);
        bytes += record.size();
        plain += starts_with_hash(record) ? 0 : 1;
      }
      line += 1 + size_t(std::ranges::count(record, delimiters.line_end));
    }
  }

  // The rows that may have a say in the layout: no possible comment, unless there is nothing else.
  std::vector<const TextRow*> voters() const {
    std::vector<const TextRow*> found;
    for (const bool with_hashes : {false, true}) {
      for (size_t r = 0; r < rows.size(); ++r) {
        const bool may_be_row = !starts_with_hash(records[r]) ||
                                (with_hashes && rows[r][0] != "#" && !rows[r][0].starts_with("# "));
        if (may_be_row && (!with_hashes || starts_with_hash(records[r]))) found.push_back(&rows[r]);
      }
      if (std::ranges::any_of(found,
                              [](auto* row) { return std::ranges::any_of(*row, is_number); }))
        break;
    }
    return found;
  }

  void erase(size_t row) {
    records.erase(records.begin() + ptrdiff_t(row));
    rows.erase(rows.begin() + ptrdiff_t(row));
    lines.erase(lines.begin() + ptrdiff_t(row));
  }
};

struct SampledTable {
  Sample sample;
  size_t width = 0;  // of a row; 0 if there is none
  bool all_words = false;
};

// `text` is the whole file if it is `complete`. It refuses lists of items.
SampledTable sample_table(std::string_view text, bool complete);

}  // namespace helmholtz
