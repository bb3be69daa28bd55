#include "formats/table_markup.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <map>

namespace helmholtz {
namespace {

// A column's heading and then its cells.
struct MarkedColumn {
  std::vector<std::string> texts;
  size_t letters = 0;  // in the longest, before its markup
};

// Those that are not empty throughout.
std::vector<MarkedColumn> marked_columns(const Table& table,
                                         std::string (*escape)(std::string_view),
                                         std::string_view bold_start, std::string_view bold_end) {
  std::vector<MarkedColumn> columns;
  for (size_t c = 0; c < table.columns.size(); ++c) {
    MarkedColumn column{{escape(table.columns[c])}};
    for (size_t r = 0; r < table.rows.size(); ++r) {
      const std::string text = readable(table.rows[r][c]);
      column.letters = std::max(column.letters, text.size());
      column.texts.push_back(table.bold.contains({r, table.columns[c]})
                                 ? fmt::format("{}{}{}", bold_start, escape(text), bold_end)
                                 : escape(text));
    }
    if (column.letters == 0) continue;
    column.letters = std::max(column.letters, table.columns[c].size());
    columns.push_back(std::move(column));
  }
  return columns;
}

std::string joined_row(const std::vector<MarkedColumn>& columns, size_t row, const char* between) {
  std::vector<std::string_view> cells;
  cells.reserve(columns.size());
  for (const MarkedColumn& column : columns) cells.emplace_back(column.texts[row]);
  return fmt::format("{}", fmt::join(cells, between));
}

// Takes the first letter off UTF-8 text.
uint32_t take_letter(std::string_view& text) {
  const auto first = uint8_t(text[0]);
  const int length = std::countl_one(first);
  uint32_t code = length < 2 ? first : first & (0x7FU >> unsigned(length));
  text.remove_prefix(1);
  for (int i = 1; i < length && !text.empty() && (uint8_t(text[0]) & 0xC0U) == 0x80; ++i) {
    code = code << 6U | (uint8_t(text[0]) & 0x3FU);
    text.remove_prefix(1);
  }
  return code;
}

// Latin-1's letters, but for eth and thorn, which the default fonts lack.
bool latex_has_letter(uint32_t code) {
  return code >= 0xC0 && code <= 0xFF && (code | 0x20U) != 0xF0 && (code | 0x20U) != 0xF7 &&
         (code | 0x20U) != 0xFE;
}

void fold_if_wide(MarkedColumn& column) {
  constexpr size_t kWidest = 38;
  if (column.letters <= kWidest) return;
  column.letters = kWidest;
  for (std::string& text : column.texts)
    text = fmt::format("\\parbox[t]{{{}em}}{{\\raggedright {}\\strut}}", kWidest / 2, text);
}

std::string latex_block(const std::vector<MarkedColumn>& columns) {
  std::string text =
      fmt::format("\\begin{{tabular}}{{l{}}}\n\\hline\n", std::string(columns.size() - 1, 'r'));
  for (size_t row = 0; row < columns[0].texts.size(); ++row) {
    // After a line's end, a bracket or a star would be taken for its argument.
    const std::string line = joined_row(columns, row, " & ");
    text += fmt::format("{}{} \\\\\n{}", line.find_first_of("[*") == 0 ? "{}" : "", line,
                        row == 0 ? "\\hline\n" : "");
  }
  return text + "\\hline\n\\end{tabular}\n";
}

}  // namespace

std::string markdown_text(std::string_view text) {
  std::string result;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    const bool makes_link =
        c == ']' && i + 1 < text.size() && (text[i + 1] == '(' || text[i + 1] == '[');
    if (c == '<') {
      result += "&lt;";
      continue;
    }
    if (makes_link || std::string_view("\\`*_|&~$#").find(c) != std::string_view::npos)
      result += '\\';
    result += std::iscntrl(uint8_t(c)) != 0 ? ' ' : c;
  }
  return result;
}

std::string markdown_table(const Table& table) {
  const std::vector<MarkedColumn> columns = marked_columns(table, markdown_text, "**", "**");
  std::string text;
  for (size_t row = 0; row <= table.rows.size() && !columns.empty(); ++row) {
    text += fmt::format("| {} |\n", joined_row(columns, row, " | "));
    for (size_t c = 0; c < columns.size() && row == 0; ++c) text += c == 0 ? "|---|" : "--:|";
    if (row == 0) text += '\n';
  }
  return text;
}

std::string latex_text(std::string_view text) {
  static const std::map<uint32_t, std::string_view> kNamed{
      {'\\', "\\textbackslash{}"},  {'~', "\\textasciitilde{}"},
      {'^', "\\textasciicircum{}"}, {'<', "\\textless{}"},
      {'>', "\\textgreater{}"},     {'|', "\\textbar{}"},
      {'"', "\\texttt{\\char34}"},  {'`', "{}`"},
      {'$', "{\\char36}"}};
  std::string result;
  for (uint32_t before = ' '; !text.empty();) {
    const uint32_t code = take_letter(text);
    const bool is_minus = code == '-' && (before == ' ' || before == '[') && !text.empty() &&
                          std::isdigit(uint8_t(text[0])) != 0;
    if (is_minus) {
      result += "$-$";
    } else if (kNamed.contains(code)) {
      result += kNamed.at(code);
    } else if (latex_has_letter(code)) {
      result += {char(0xC0U | code >> 6U), char(0x80U | (code & 0x3FU))};
    } else if (code >= 0x7F) {
      result += fmt::format("(U+{:04X})", code);
    } else {
      if (std::string_view("#%&_{}").find(char(code)) != std::string_view::npos) result += '\\';
      if (code == '-' && before == '-') result += "{}";  // or they would become a dash
      result += code < ' ' ? ' ' : char(code);
    }
    before = code;
  }
  return result;
}

std::string latex_tabular(const Table& table) {
  constexpr size_t kLettersInLine = 73;  // of an article, in the small type
  constexpr size_t kGap = 3;
  std::vector<MarkedColumn> columns =
      marked_columns(table, latex_text, "{\\bfseries\\boldmath ", "}");
  std::ranges::for_each(columns, fold_if_wide);
  std::vector<std::string> blocks;
  for (size_t next = 1; next < columns.size() || (blocks.empty() && !columns.empty());) {
    std::vector<MarkedColumn> block{columns[0]};
    for (size_t letters = columns[0].letters; next < columns.size(); ++next) {
      letters += kGap + columns[next].letters;
      if (letters > kLettersInLine && block.size() > 1) break;
      block.push_back(columns[next]);
    }
    blocks.push_back(latex_block(block));
  }
  return fmt::format("{}", fmt::join(blocks, "\n\\smallskip\n"));
}

}  // namespace helmholtz
