#include "analysis/codec/details.h"

#include <numeric>

#include "core/error.h"
#include "core/figures.h"
#include "core/limits.h"
#include "core/text.h"
#include "data/cell_file.h"
#include "formats/checksum.h"
#include "formats/text_cells.h"

namespace helmholtz {
namespace {

constexpr uint32_t kNoLevel = UINT32_MAX;
constexpr size_t kLongestCell = size_t{1} << 20U;  // bytes

// Both directions go through the functions below. `code(on, chance)` writes the bit that it is
// given or ignores that and reads one, and returns it.

uint32_t chance_from(uint64_t part, uint64_t whole) {
  return uint32_t(std::clamp<uint64_t>(part * kCertain / whole, 1, kCertain - 1));
}

// With the share of ones so far, and half a one and half a zero more.
void code_flags(BitMatrix& flags, const auto& code) {
  for (size_t c = 0; c < flags.cols(); ++c) {
    uint64_t ones = 0;
    for (size_t r = 0; r < flags.rows(); ++r) {
      const bool on = code(get_bit(flags[r], c), chance_from(2 * ones + 1, 2 * r + 2));
      set_bit(flags[r], c, on);
      ones += on ? 1 : 0;
    }
  }
}

// By halving the bin's levels.
size_t code_level(const Column& column, size_t bin, size_t level, const auto& code) {
  size_t first = column.bin_starts[bin];
  const auto weight_of = [&](size_t from, size_t to) {
    return std::reduce(&column.weights[from], column.weights.data() + to);
  };
  for (size_t end = column.bin_starts[bin + 1]; end - first > 1;) {
    const size_t middle = (first + end) / 2;
    (code(level >= middle, chance_from(weight_of(middle, end), weight_of(first, end))) ? first
                                                                                       : end) =
        middle;
  }
  return first;
}

// A gap is the empty text, and much the likeliest.
std::string code_text(const std::string& text, const auto& code) {
  std::string found;
  while (code(found.size() < text.size(), found.empty() ? kCertain / 256 : kCertain / 8 * 7)) {
    if (found.size() == kLongestCell) refuse("a cell is over the limit of {} bytes", kLongestCell);
    const auto given = uint8_t(found.size() < text.size() ? text[found.size()] : 0);
    uint8_t byte = 0;
    for (size_t bit = 0; bit < 8; ++bit)
      byte |= uint8_t(code((given >> bit) % 2 == 1, kCertain / 2)) << bit;
    found += char(byte);
  }
  return found;
}

}  // namespace

void require_discrete(const Coding& coding, const std::vector<std::string>& names) {
  for (size_t c = 0; c < coding.columns.size(); ++c) {
    if (coding.columns[c].kind != ColumnKind::real) continue;
    refuse(
        "column {} is real, and a density gives no code that is without loss. Train with it in "
        "--ordinal or --drop-columns",
        names.empty() ? std::to_string(c + 1) : fmt::format("'{}'", excerpt(names[c])));
  }
}

DetailEncoder::DetailEncoder(const Coding& coding, const CellTable& table)
    : coding_(coding), columns_(table.columns.size()) {
  require_memory(4 * double(table.rows) * double(columns_), "coding its cells");
  levels_.resize(table.rows * columns_);
  for (size_t c = 0; c < columns_; ++c) {
    const ColumnReader reader(coding.columns[c]);
    table.columns[c].for_each(table.rows, [&](size_t row, const TextCell& cell) {
      const CellReading reading = reader.read_in(table.columns[c], row, cell);
      levels_[row * columns_ + c] = reading.is_exact ? uint32_t(reading.level) : kNoLevel;
      if (!reading.is_exact && !reading.is_gap)
        others_[row * columns_ + c] =
            cell.text.empty() ? text_of({"", cell.number}) : std::string(cell.text);
    });
  }
}

CodedCells DetailEncoder::encode(size_t first, size_t count) const {
  const Decisions& decisions = coding_.decisions;
  CodedCells coded{{.bits = BitMatrix(count, decisions.width()),
                    .counted = BitMatrix(count, decisions.width())}};
  BitMatrix modelled(count, columns_);
  const auto level_at = [&](size_t r, size_t c) { return levels_[(first + r) * columns_ + c]; };
  for (size_t c = 0; c < columns_; ++c) {
    const std::vector<Decisions::Path> paths = decisions.paths(c);
    for (size_t r = 0; r < count; ++r) {
      set_bit(modelled[r], c, level_at(r, c) != kNoLevel);
      if (level_at(r, c) == kNoLevel) decisions.mark_gap(c, coded.rows.bits[r]);
      if (level_at(r, c) != kNoLevel)
        Decisions::follow(paths[coding_.columns[c].bin_of(level_at(r, c))], coded.rows.bits[r],
                          coded.rows.counted[r]);
    }
  }
  std::vector<std::pair<bool, uint32_t>> bits;
  const auto write = [&](bool on, uint32_t chance) { return bits.emplace_back(on, chance).first; };
  code_flags(modelled, write);
  for (size_t place = first * columns_; place < (first + count) * columns_; ++place) {
    const Column& column = coding_.columns[place % columns_];
    if (levels_[place] != kNoLevel) {
      code_level(column, column.bin_of(levels_[place]), levels_[place], write);
    } else {
      code_text(others_.contains(place) ? others_.at(place) : "", write);
    }
  }
  BitStack stack;
  for (size_t i = bits.size(); i-- > 0;) stack.push(bits[i].first, bits[i].second, 0);
  coded.details = std::move(stack).message();
  return coded;
}

DetailDecoder::DetailDecoder(const Coding& coding, std::vector<uint32_t> details, size_t rows)
    : coding_(coding), stack_(std::move(details)), modelled_(rows, coding.columns.size()) {
  code_flags(modelled_, [&](bool /*unknown*/, uint32_t chance) { return stack_.pop(chance, 0); });
}

CellRow DetailDecoder::next_row(const Word* states) {
  const auto read = [&](bool /*unknown*/, uint32_t chance) { return stack_.pop(chance, 0); };
  CellRow cells;
  for (size_t c = 0; c < coding_.columns.size(); ++c) {
    const Column& column = coding_.columns[c];
    cells.push_back(
        get_bit(modelled_[row_], c)
            ? cell_at_level(column,
                            code_level(column, coding_.decisions.leaf_in(c, states), 0, read))
            : OwnedCell{code_text("", read), kNotANumber});
  }
  ++row_;
  return cells;
}

uint32_t fingerprint_of(const Coding& coding, uint32_t before) {
  uint32_t sum = before;
  for (const Column& column : coding.columns) {
    sum = checksum(bytes_of(column.bin_starts), checksum(bytes_of(column.weights), sum));
    for (size_t level = 0; level < column.values.size(); ++level)
      sum = checksum(text_of(cell_at_level(column, level)) + '\0', sum);
  }
  return sum;
}

}  // namespace helmholtz
