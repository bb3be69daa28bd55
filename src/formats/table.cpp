#include "formats/table.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "core/text.h"
#include "formats/table_markup.h"
#include "formats/text_cells.h"

namespace helmholtz {
namespace {

using Json = nlohmann::ordered_json;

bool is_empty(const Cell& cell) {
  const double* number = std::get_if<double>(&cell);
  return cell.index() == 0 || cell == Cell("") || (number != nullptr && std::isnan(*number));
}

std::string csv_cell(const Cell& cell) {
  if (is_empty(cell)) return "";
  if (const double* number = std::get_if<double>(&cell)) return fmt::format("{}", *number);
  return quoted_cell(inert_cell(readable(cell)), ',');
}

std::string as_csv(const Table& table) {
  std::string text;
  const auto line = [&](const auto& cells) {
    for (size_t c = 0; c < cells.size(); ++c)
      text += csv_cell(cells[c]) + (c + 1 < cells.size() ? ',' : '\n');
  };
  line(table.columns);
  std::ranges::for_each(table.rows, line);
  return text;
}

std::string aligned(const Table& table) {
  std::vector<std::string> lines(table.rows.size() + 1);
  for (size_t c = 0; c < table.columns.size(); ++c) {
    std::vector<std::string> texts{table.columns[c]};
    bool used = false;
    bool words = false;
    for (const auto& row : table.rows) {
      texts.push_back(readable(row[c]));
      used = used || !is_empty(row[c]);
      words = words || std::holds_alternative<std::string>(row[c]);
    }
    const size_t width = std::ranges::max(texts, {}, &std::string::size).size();
    for (size_t r = 0; r < lines.size() && used; ++r) {
      lines[r] += words ? fmt::format("{:<{}}  ", texts[r], width)
                        : fmt::format("{:>{}}  ", texts[r], width);
    }
  }
  std::string text;
  for (const std::string& line : lines)
    text.append(line, 0, line.find_last_not_of(' ') + 1) += '\n';
  return text;
}

Json json_row(const Table& table, size_t row) {
  Json object = Json::object();
  for (size_t c = 0; c < table.columns.size(); ++c) {
    Json& value = object[table.columns[c]];
    std::visit(
        [&]<class T>(const T& cell) {
          if constexpr (!std::is_same_v<T, std::monostate>) value = cell;
        },
        table.rows[row][c]);
  }
  return object;
}

Json json_rows(const Table& table) {
  Json list = Json::array();
  for (size_t r = 0; r < table.rows.size(); ++r) list.push_back(json_row(table, r));
  return list;
}

std::string dump(const Json& json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace

void Table::add_row(const Cells& cells) {
  rows.emplace_back(columns.size());
  for (const auto& [name, cell] : cells) set(rows.size() - 1, name, cell);
}

void Table::set(size_t row, const std::string& column, const Cell& cell) {
  const auto index = size_t(std::ranges::find(columns, column) - columns.begin());
  if (index == columns.size()) {
    columns.push_back(column);
    for (auto& cells : rows) cells.emplace_back();
  }
  rows[row][index] = cell;
}

std::string readable(const Cell& cell) {
  if (is_empty(cell)) return "";
  if (const auto* text = std::get_if<std::string>(&cell)) return *text;
  if (const auto* count = std::get_if<uint64_t>(&cell)) return std::to_string(*count);
  const double number = std::get<double>(cell);
  const double size = std::abs(number);
  if (size >= 1e12 || (size > 0 && size < 0.01)) return fmt::format("{:.3g}", number);
  return fmt::format("{:.{}f}", number, number == std::floor(number) || size >= 1e4 ? 0 : 3);
}

std::string format_table(const Table& table, Format format) {
  if (format == Format::json) return dump(json_rows(table));
  if (format == Format::markdown) return markdown_table(table);
  if (format == Format::latex) return latex_tabular(table);
  return format == Format::csv ? as_csv(table) : aligned(table);
}

std::string format_titled(const std::string& title, const Table& table, Format format) {
  if (format == Format::latex) {
    return fmt::format(
        "\\begin{{table}}[htbp]\n\\centering\\small\n\\caption{{{}}}\n\\smallskip\n{}\\end{{table}}"
        "\n",
        latex_text(title), latex_tabular(table));
  }
  return format_paragraph(title, format) + (format == Format::markdown ? "\n" : "") +
         format_table(table, format);
}

std::string format_paragraph(const std::string& text, Format format) {
  if (format == Format::latex) return latex_text(text) + '\n';
  return (format == Format::markdown ? markdown_text(text) : text) + '\n';
}

std::string format_record(const Table& table, Format format) {
  if (format != Format::table)
    return format == Format::csv ? as_csv(table) : format_json(table, {});
  const size_t width = std::ranges::max(table.columns, {}, &std::string::size).size();
  std::string text;
  for (size_t c = 0; c < table.columns.size(); ++c) {
    const Cell& cell = table.rows[0][c];
    if (!is_empty(cell))
      text += fmt::format("{:<{}}  {}\n", table.columns[c], width, readable(cell));
  }
  return text;
}

std::string format_json(const Table& record,
                        const std::vector<std::pair<std::string, Table>>& lists) {
  Json object = json_row(record, 0);
  for (const auto& [name, table] : lists) object[name] = json_rows(table);
  return dump(object);
}

}  // namespace helmholtz
