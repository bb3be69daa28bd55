// Whether the first row of a table is a header or the first example.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "formats/row_sink.h"

namespace helmholtz {

using TextRow = std::vector<std::string_view>;

std::vector<std::string_view> column_of(std::span<const TextRow> rows, size_t column);

// Whether the row's numbers are 0, 1, 2 or 1, 2, 3 and so on.
bool numbers_its_columns(const TextRow& row);

// Goes by the `rule`, and then by the rows `below`. It refuses a row that could be either, naming
// its `line`.
bool is_header(const TextRow& row, size_t line, std::span<const TextRow> below,
               const HeaderRule& rule);

// The same for a table that has no numbers. A name does not recur in its column, and a category
// does.
bool is_header_of_words(const TextRow& row, size_t line, std::span<const TextRow> below,
                        const HeaderRule& rule);

}  // namespace helmholtz
