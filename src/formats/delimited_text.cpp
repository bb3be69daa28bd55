#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>
#include <utility>

#include "core/error.h"
#include "core/figures.h"
#include "core/limits.h"
#include "core/text.h"
#include "formats/readers.h"
#include "formats/text_layout.h"

namespace helmholtz {
namespace {

constexpr size_t kLongestRecord = 40 * kMaxWidth;  // bytes

// A record is a line, or several where a quoted cell holds line breaks.
class Records {
 public:
  // Reads far enough ahead for the layout to be inferred.
  explicit Records(const ByteSource& source) : source_(source), buffer_(size_t{1} << 18U) {
    refill();
    if (rest_.find('\0') != std::string_view::npos) {
      refuse("it is neither UTF-8 text nor a known kind of array; save UTF-16 text as UTF-8");
    }
    if (rest_.starts_with("\uFEFF")) rest_.remove_prefix(3);
    const auto has_enough = [&] {
      const std::vector<std::string> lines = split(rest_, std::string(1, find_line_end(rest_)));
      return std::ranges::count_if(lines, [](const std::string& line) {
               return !is_blank(line) && !starts_with_hash(line);
             }) > 4;
    };
    while (!complete_ && rest_.size() < kLongestRecord && !has_enough()) refill();
  }

  std::string_view ahead() const { return rest_; }
  bool complete() const { return complete_; }  // whether the file ends with what is ahead

  // Valid until the next is asked for.
  std::optional<std::string_view> next(Delimiters delimiters) {
    line_ = next_line_;
    size_t end = find_record_end(rest_, delimiters);
    for (; end == std::string_view::npos && !complete_; end = find_record_end(rest_, delimiters)) {
      if (rest_.size() > kLongestRecord)
        refuse("line {} is over the limit of {} bytes, or leaves a quote open", line_,
               kLongestRecord);
      refill();
    }
    if (rest_.empty()) return std::nullopt;
    std::string_view record = rest_.substr(0, end);
    rest_.remove_prefix(std::min(rest_.size(), record.size() + 1));
    ++next_line_;
    if (record.find('"') != std::string_view::npos)
      next_line_ += size_t(std::ranges::count(record, delimiters.line_end));
    while (record.ends_with('\r')) record.remove_suffix(1);
    return record;
  }
  size_t line() const { return line_; }  // on which the latest record starts

 private:
  void refill() {
    const size_t kept = rest_.size();
    if (kept > 0) std::memmove(buffer_.data(), rest_.data(), kept);
    if (2 * kept > buffer_.size()) buffer_.resize(2 * buffer_.size());
    const size_t count = source_(&buffer_[kept], buffer_.size() - kept);
    rest_ = {buffer_.data(), kept + count};
    complete_ = rest_.size() < buffer_.size();
  }

  const ByteSource& source_;
  std::vector<char> buffer_;
  std::string_view rest_;
  bool complete_ = false;
  size_t line_ = 0;
  size_t next_line_ = 1;
};

class RowParser {
 public:
  RowParser(TextLayout layout, RowSink& rows)
      : layout_(std::move(layout)),
        separator_(layout_.delimiters.separator),
        rows_(rows),
        wanted_(rows.begin(layout_.head)),
        digits_(wanted_.size()),
        values_(wanted_.size()),
        row_(wanted_.size()),
        unescaped_(wanted_.size()) {
    for (const auto& [column, cell] : layout_.glued) {
      if (!wanted_[column]) continue;
      refuse(
          "column {}: '{}' has no separator between its digits. If each is a value, put a blank or "
          "a comma between them; if it is one number, write it with a decimal point",
          column + 1, excerpt(cell));
    }
  }

  // False if the record is a comment.
  bool parse(std::string_view line, size_t number) {
    const bool plain = !rows_.wants_spelling();
    if (plain && parse_single_digits(line)) {
      rows_.add(digits_, "line", number);
      return true;
    }
    if (is_comment(line, number)) return false;
    if (plain && parse_plain_numbers(line)) {
      rows_.add(values_, "line", number);
    } else {
      parse_cells(line, number);
      rows_.add(row_, number);
    }
    return true;
  }

  // Nothing but separators is a row of gaps in a table that leaves its gaps empty, and else a
  // spacer. In one column, pandas writes a gap as two quotes.
  bool is_row_of_gaps(std::string_view blank) const {
    if (layout_.cells == 1) return blank == "\"\"";
    return (rows_.wants_every_row() || (layout_.has_empty_cells && rows_.wants_spelling())) &&
           separator_ != ' ' && size_t(std::ranges::count(blank, separator_)) + 1 == layout_.cells;
  }

  void add_gaps(size_t number) {
    std::ranges::fill(row_, TextCell{"", kNotANumber});
    rows_.add(row_, number);
  }

 private:
  // A row can start with # only where its first cell is a label.
  bool is_comment(std::string_view line, size_t number) const {
    const Hash hash = classify_hash(line, separator_, layout_.cells, layout_.has_words);
    if (hash == Hash::either && (!wanted_[0] || layout_.has_words)) {
      refuse("line {} could be a comment or a row: delete it, or put its first cell in quotes",
             number);
    }
    return hash == Hash::comment || hash == Hash::either;
  }

  // Binary data is nearly always "0 1 1 0", which this loop takes a vector at a time.
  bool parse_single_digits(std::string_view line) {
    const size_t count = values_.size();
    if (layout_.first_cell > 0 || (line.size() + 1) / 2 != count) return false;
    if (line.size() == 2 * count && line.back() != separator_) return false;
    const auto zero = uint16_t('0' + 256 * separator_);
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
    const size_t cells = layout_.first_cell + values_.size();
    for (size_t cell = 0; cell < cells; ++cell) {
      if (cell > 0 && (next == end || *next++ != separator_)) return false;
      const char* const start = next;
      const size_t column = cell - layout_.first_cell;
      if (cell < layout_.first_cell || !wanted_[column]) {
        next = std::find_if(start, end, [&](char c) { return c == separator_ || c == '\t'; });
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
    if (!split_cells(line, separator_, cells_))
      refuse("line {} opens a quote that is not closed at the end of its cell", number);
    const size_t expected = layout_.first_cell + values_.size();
    while (cells_.size() > expected && cells_.back().empty()) cells_.pop_back();
    if (cells_.size() != expected) {
      refuse("line {} has {} where the other rows have {}", number, counted(cells_.size(), "value"),
             expected);
    }
    for (size_t c = 0; c < values_.size(); ++c) {
      std::string_view text = cells_[layout_.first_cell + c];
      if (text.find("\"\"") != std::string_view::npos)
        text = unescaped_[c] = replace_all(std::string(text), "\"\"", "\"");
      row_[c] = {text, wanted_[c] ? value_at(c, number) : kNotANumber};
      layout_.has_empty_cells = layout_.has_empty_cells || (wanted_[c] && text.empty());
    }
  }

  double value_at(size_t column, size_t number) {
    const std::string_view cell = cells_[layout_.first_cell + column];
    if (const auto value = cell_value(cell, layout_.decimal_comma)) {
      seen_point_ = seen_point_ || cell.find('.') != std::string_view::npos;
      return *value;
    }
    const auto other_way = cell_value(cell, !layout_.decimal_comma);
    if (!other_way) return kNotANumber;
    const std::string place = fmt::format("line {}, column {}", number, column + 1);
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
  char separator_;
  RowSink& rows_;
  std::vector<bool> wanted_;
  std::vector<uint8_t> digits_;
  std::vector<double> values_;
  std::vector<TextCell> row_;
  std::vector<std::string> unescaped_;
  std::vector<std::string_view> cells_;
  bool seen_point_ = false;
};

}  // namespace

void read_delimited_text(const ByteSource& source, RowSink& rows) {
  Records records(source);
  const auto layout = infer_layout(records.ahead(), records.complete(), rows.header_rule());
  if (!layout) return;
  RowParser parser(*layout, rows);
  size_t comments = 0;
  size_t blanks = 0;
  size_t blanks_among_rows = 0;
  std::vector<size_t> gap_lines;  // which spreadsheets also leave under a table
  while (const auto record = records.next(layout->delimiters)) {
    if (records.line() < layout->first_line) continue;
    if (is_blank(*record)) {
      if (parser.is_row_of_gaps(*record)) {
        gap_lines.push_back(records.line());
      } else {
        ++blanks;
      }
      continue;
    }
    for (const size_t line : std::exchange(gap_lines, {})) parser.add_gaps(line);
    comments += parser.parse(*record, records.line()) ? 0 : 1;
    blanks_among_rows = blanks;
  }
  for (const size_t line : rows.wants_every_row() ? gap_lines : std::vector<size_t>())
    parser.add_gaps(line);
  for (const auto& [count, what] : {std::pair(layout->titles, "title line"),
                                    {comments, "comment"},
                                    {blanks_among_rows, "blank line"}}) {
    if (count > 0) rows.passed_over(counted(count, what));
  }
}

}  // namespace helmholtz
