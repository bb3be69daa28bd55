// The lines of a text that is in memory.
#pragma once

#include <string_view>

#include "core/error.h"
#include "core/text.h"
#include "formats/text_cells.h"

namespace helmholtz {

// Calls `visit(line, number)` with each that is not blank and does not start with `comment`, until
// that returns false.
template <class Visit>
void for_each_line(std::string_view text, char comment, const Visit& visit) {
  if (text.starts_with("\uFEFF")) text.remove_prefix(3);
  const char line_end = find_line_end(text.substr(0, 100'000));
  for (size_t number = 1; !text.empty(); ++number) {
    const std::string_view whole = text.substr(0, text.find(line_end));
    text.remove_prefix(std::min(text.size(), whole.size() + 1));
    const std::string_view line = trim(whole);
    if (!line.empty() && line[0] != comment && !visit(line, number)) return;
  }
}

}  // namespace helmholtz
