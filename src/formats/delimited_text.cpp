#include <charconv>
#include <cmath>
#include <cstring>

#include "core/error.h"
#include "core/limits.h"
#include "core/text.h"
#include "formats/readers.h"
#include "formats/text_layout.h"

namespace helmholtz {
namespace {

constexpr size_t kLongestLine = 40 * kMaxWidth;  // bytes

// Lines end in LF, CR LF or CR. A line is valid until the next is asked for.
class Lines {
 public:
  explicit Lines(const ByteSource& source) : source_(source), buffer_(size_t{1} << 18U) {
    refill();
    if (rest_.find('\0') != std::string_view::npos) {
      refuse("it is neither UTF-8 text nor a known kind of array; save UTF-16 text as UTF-8");
    }
    if (rest_.starts_with("\uFEFF")) rest_.remove_prefix(3);
    if (rest_.find('\n') == std::string_view::npos && rest_.find('\r') < rest_.size() - 1)
      line_end_ = '\r';
  }

  std::optional<std::string_view> next_with_content() {
    while (const auto line = next()) {
      if (!is_blank(*line)) return line;
    }
    return std::nullopt;
  }
  size_t number() const { return number_; }

 private:
  std::optional<std::string_view> next() {
    size_t end = rest_.find(line_end_);
    while (end == std::string_view::npos && refill()) end = rest_.find(line_end_);
    if (rest_.empty()) return std::nullopt;
    std::string_view line = rest_.substr(0, end);
    rest_.remove_prefix(std::min(rest_.size(), line.size() + 1));
    while (line.ends_with('\r')) line.remove_suffix(1);
    ++number_;
    return line;
  }

  bool refill() {
    const size_t kept = rest_.size();
    if (kept > kLongestLine)
      refuse("line {} is over the limit of {} bytes", number_ + 1, kLongestLine);
    if (kept > 0) std::memmove(buffer_.data(), rest_.data(), kept);
    if (kept == buffer_.size()) buffer_.resize(2 * kept);
    const size_t count = source_(&buffer_[kept], buffer_.size() - kept);
    rest_ = {buffer_.data(), kept + count};
    return count > 0;
  }

  const ByteSource& source_;
  std::vector<char> buffer_;
  std::string_view rest_;
  char line_end_ = '\n';
  size_t number_ = 0;
};

class RowParser {
 public:
  RowParser(TextLayout layout, Collector& rows)
      : layout_(std::move(layout)),
        rows_(rows),
        kept_(rows.begin(layout_.columns, layout_.names)),
        digits_(layout_.columns),
        values_(layout_.columns) {}

  void parse(std::string_view line, size_t number) {
    if (!rows_.wants_doubles() && parse_single_digits(line))
      return rows_.add(digits_, "line", number);
    if (!parse_plain_numbers(line)) parse_cells(line, number);
    rows_.add(values_, "line", number);
  }

 private:
  // Binary data is nearly always "0 1 1 0", which this loop takes a vector at a time.
  bool parse_single_digits(std::string_view line) {
    const size_t count = values_.size();
    if (layout_.first_column > 0 || (line.size() + 1) / 2 != count) return false;
    if (line.size() == 2 * count && line.back() != layout_.separator) return false;
    const auto zero = uint16_t('0' + 256 * layout_.separator);
    uint8_t* values = digits_.data();
    const char* text = line.data();
    uint16_t largest = 0;
    for (size_t c = 0; c + 1 < count; ++c) {
      uint16_t pair = 0;
      std::memcpy(&pair, text + 2 * c, sizeof(pair));
      const auto digit = uint16_t(pair - zero);
      largest = std::max(largest, digit);
      values[c] = uint8_t(digit);
    }
    const auto last = uint16_t(line[2 * count - 2] - '0');
    values[count - 1] = uint8_t(last);
    return std::max(largest, last) < 10;
  }

  // The usual line, with no quotes, no blanks and no decimal commas, needs no cutting into cells.
  bool parse_plain_numbers(std::string_view line) {
    if (layout_.decimal_comma || line.find('"') != std::string_view::npos) return false;
    const char* const end = line.data() + line.size();
    const char* next = line.data();
    const size_t cells = layout_.first_column + layout_.columns;
    for (size_t cell = 0; cell < cells; ++cell) {
      if (cell > 0 && (next == end || *next++ != layout_.separator)) return false;
      const char* const start = next;
      const size_t column = cell - layout_.first_column;
      if (cell < layout_.first_column || kept_[column] == 0) {
        next =
            std::find_if(start, end, [&](char c) { return c == layout_.separator || c == '\t'; });
        if (next == start) return false;
        continue;
      }
      const auto [stop, error] = std::from_chars(start, end, values_[column]);
      if (error != std::errc() || !std::isfinite(values_[column])) return false;
      next = stop;
      seen_point_ = seen_point_ || std::find(start, stop, '.') != stop;
    }
    return next == end;
  }

  void parse_cells(std::string_view line, size_t number) {
    split_cells(line, layout_.separator, cells_);
    const size_t expected = layout_.first_column + layout_.columns;
    while (cells_.size() > expected && cells_.back().empty()) cells_.pop_back();
    if (cells_.size() != expected) {
      refuse("line {} has {} where the other rows have {}", number, counted(cells_.size(), "value"),
             expected);
    }
    for (size_t c = 0; c < layout_.columns; ++c) {
      if (kept_[c] != 0) values_[c] = value_at(c, number);
    }
  }

  double value_at(size_t column, size_t number) {
    const std::string_view cell = cells_[layout_.first_column + column];
    if (const auto value = cell_value(cell, layout_.decimal_comma)) {
      seen_point_ = seen_point_ || cell.find('.') != std::string_view::npos;
      return *value;
    }
    const std::string place = fmt::format("line {}, column {}", number, column + 1);
    if (cell.empty()) refuse("{}: the cell is empty", place);
    if (is_missing(cell)) refuse("{}: '{}' is a missing or infinite value", place, cell);
    const auto other_way = cell_value(cell, !layout_.decimal_comma);
    if (!other_way)
      refuse("{}: '{}' is not a plain number (--drop-columns leaves out labels)", place,
             excerpt(cell));
    if (layout_.decimal_comma || seen_point_) {
      refuse(
          "{}: '{}' is ambiguous, as the file has numbers with points and numbers with commas; "
          "save it without thousands separators",
          place, excerpt(cell));
    }
    layout_.decimal_comma = true;  // all numbers so far were whole
    return *other_way;
  }

  TextLayout layout_;
  Collector& rows_;
  const std::vector<char>& kept_;
  std::vector<uint8_t> digits_;
  std::vector<double> values_;
  std::vector<std::string_view> cells_;
  bool seen_point_ = false;
};

}  // namespace

void read_delimited_text(const ByteSource& source, Collector& rows) {
  Lines lines(source);
  std::vector<std::string> sample;
  std::vector<size_t> numbers;
  for (size_t bytes = 0; sample.size() < 40 && (bytes < 100'000 || sample.size() < 4);) {
    const auto line = lines.next_with_content();
    if (!line) break;
    bytes += sample.emplace_back(*line).size();
    numbers.push_back(lines.number());
  }
  if (sample.empty()) return;
  const TextLayout layout = infer_layout(sample);
  RowParser parser(layout, rows);
  for (size_t r = layout.first_row; r < sample.size(); ++r) parser.parse(sample[r], numbers[r]);
  while (const auto line = lines.next_with_content()) parser.parse(*line, lines.number());
}

}  // namespace helmholtz
