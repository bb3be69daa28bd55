// EIGENSTRAT's .geno: a digit for each value, with no separator, and 9 for a missing one.
#include "core/figures.h"
#include "formats/lines.h"
#include "formats/readers.h"

namespace helmholtz {

void read_genotypes(std::string_view text, RowSink& rows) {
  std::vector<float> row;
  for_each_line(text, '#', [&](std::string_view line, size_t number) {
    if (const size_t other = line.find_first_not_of("0129"); other != std::string_view::npos)
      refuse("line {}, column {}: a .geno file holds only the digits 0, 1, 2 and 9", number,
             other + 1);
    if (row.empty()) rows.begin({.shape = {line.size()}});
    if (!row.empty() && row.size() != line.size())
      refuse("line {} has {} where the other rows have {}", number, counted(line.size(), "value"),
             row.size());
    row.clear();
    for (const char digit : line)
      row.push_back(digit == '9' ? float(kNotANumber) : float(digit - '0'));
    rows.add(row, "line", number);
    return true;
  });
}

}  // namespace helmholtz
