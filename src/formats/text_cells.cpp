#include "formats/text_cells.h"

#include <fmt/format.h>
#include <algorithm>
#include <cmath>
#include <set>
#include <string>

#include "core/figures.h"
#include "core/numbers.h"
#include "core/text.h"

namespace helmholtz {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

bool separates(char letter, char separator) {
  return letter == separator || (separator == ' ' && letter == '\t');
}

// The quote that closes the one at `opening`. A doubled quote stands for itself.
size_t closing_quote(std::string_view text, size_t opening) {
  size_t quote = text.find('"', opening + 1);
  while (quote != kNowhere && text.substr(quote + 1).starts_with('"'))
    quote = text.find('"', quote + 2);
  return quote;
}

bool opens_cell(std::string_view text, size_t quote, char separator) {
  while (quote > 0 && text[quote - 1] == ' ' && separator != ' ') --quote;
  return quote == 0 || separates(text[quote - 1], separator);
}

bool looks_like_formula(std::string_view text) {
  return text.size() > 1 && text.find_first_of("=+-@\t\r") == 0 && !value_with_point_or_comma(text);
}

// Such as #N/A and #DIV/0!
bool is_spreadsheet_error(std::string_view cell) {
  return cell == "#N/A" || (cell.size() > 3 && cell.starts_with('#') &&
                            (cell.ends_with('!') || cell.ends_with('?')) &&
                            cell.find_first_of(" abcdefghijklmnopqrstuvwxyz") == kNowhere);
}

}  // namespace

char find_line_end(std::string_view text) {
  const auto is_lone_return = [&](size_t at) {
    const size_t next = text.find_first_not_of('\r', at);
    return text[at] == '\r' && next != kNowhere && text[next] != '\n';
  };
  bool quoted = false;
  for (size_t at = 0; at < text.size(); ++at) {
    quoted ^= text[at] == '"';
    if (!quoted && (text[at] == '\n' || text[at] == '\r')) return is_lone_return(at) ? '\r' : '\n';
  }
  return text.find('\n') == kNowhere ? '\r' : '\n';
}

size_t find_record_end(std::string_view text, Delimiters delimiters) {
  size_t end = text.find(delimiters.line_end);
  if (starts_with_hash(text.substr(0, end)) && text.substr(text.find('#') + 1).starts_with(' '))
    return end;  // the quotes of a comment need not match
  for (size_t quote = text.substr(0, end).find('"'); quote != kNowhere;
       quote = text.substr(0, end).find('"', quote + 1)) {
    if (!opens_cell(text, quote, delimiters.separator)) continue;
    quote = closing_quote(text, quote);
    if (quote == kNowhere) return kNowhere;
    if (quote > end) end = text.find(delimiters.line_end, quote);
  }
  return end;
}

bool split_cells(std::string_view record, char separator, std::vector<std::string_view>& cells) {
  cells.clear();
  if (separator == ' ') record = trim(record);
  bool well_quoted = true;
  for (size_t start = 0, end = 0; end <= record.size(); start = ++end) {
    const size_t first = separator == ' ' ? start : record.find_first_not_of(' ', start);
    if (first < record.size() && record[first] == '"') {
      end = std::min(closing_quote(record, first), record.size());
      well_quoted = well_quoted && end < record.size();
    }
    while (end < record.size() && !separates(record[end], separator)) ++end;
    if (separator == ' ' && end == start) continue;
    const std::string_view cell = trim(record.substr(start, end - start));
    if (cell.starts_with('"') && !cell.ends_with('"') && cell.find_first_of("\r\n") != kNowhere)
      well_quoted = false;
    cells.push_back(trim(unquote(cell)));
  }
  return well_quoted;
}

std::optional<double> cell_value(std::string_view cell, bool decimal_comma) {
  if (decimal_comma) {
    if (cell.find('.') != std::string_view::npos) return std::nullopt;
    return cell_value(replace_all(std::string(cell), ",", "."), false);
  }
  if (const auto number = to_number(cell)) return number;
  if (constexpr std::string_view kMinus = "\u2212"; cell.starts_with(kMinus)) {
    return to_number("-" + std::string(cell.substr(kMinus.size())));
  }
  const std::string word = lower_case(cell);
  if (word != "true" && word != "false") return std::nullopt;
  return word == "true" ? 1 : 0;
}

TextCell typed_cell(std::string_view text) {
  return {text, cell_value(text, false).value_or(kNotANumber)};
}

double as_typed(float number) {
  if (!std::isfinite(number) || number == std::round(number)) return number;
  return to_number(fmt::format("{}", number)).value_or(number);
}

std::string quoted_cell(std::string_view text, char separator) {
  // Spreadsheets in some countries cut any file at its semicolons.
  if (text.find_first_of(";\t\"\r\n") == kNowhere && text.find(separator) == kNowhere &&
      !text.starts_with('#'))
    return std::string(text);
  return '"' + replace_all(std::string(text), "\"", "\"\"") + '"';
}

std::string inert_cell(std::string_view text) {
  return (looks_like_formula(text) ? "'" : "") + std::string(text);
}

std::string_view without_apostrophe(std::string_view cell) {
  return cell.starts_with('\'') && looks_like_formula(cell.substr(1)) ? cell.substr(1) : cell;
}

bool is_missing(std::string_view cell) {
  static const std::set<std::string> kWords{"",     "na",   "n/a", "<na>", "nan", "-nan",
                                            "null", "none", "?",   "inf",  "-inf"};
  return kWords.contains(lower_case(cell)) || is_spreadsheet_error(cell);
}

std::optional<double> value_with_point_or_comma(std::string_view cell) {
  const auto plain = cell_value(cell, false);
  return plain ? plain : cell_value(cell, true);
}

bool is_blank(std::string_view record) {
  return record.find_first_not_of(" \t\r\n,;|\"\x1A") == kNowhere;
}

bool starts_with_hash(std::string_view record) {
  const size_t first = record.find_first_not_of(' ');
  return first != kNowhere && record[first] == '#';
}

Hash classify_hash(std::string_view record, char separator, size_t cells_in_a_row,
                   bool among_words) {
  if (!starts_with_hash(record)) return Hash::absent;
  std::vector<std::string_view> cells;
  split_cells(record, separator, cells);
  if (is_spreadsheet_error(cells[0])) return Hash::row;
  while (cells.size() > cells_in_a_row && cells.back().empty()) cells.pop_back();
  const bool whole = cells.size() == cells_in_a_row &&
                     ((among_words && (cells.size() > 1 || !cells[0].starts_with("# "))) ||
                      std::any_of(cells.begin() + 1, cells.end(), value_with_point_or_comma));
  if (!whole || (separator == ' ' && cells[0] == "#")) return Hash::comment;
  return cells[0].starts_with("# ") || separator == ' ' ? Hash::either : Hash::row;
}

}  // namespace helmholtz
