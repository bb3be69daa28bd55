// Results for people, spreadsheets and programs.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <variant>
#include <vector>

namespace helmholtz {

// NaN is shown like an empty cell.
using Cell = std::variant<std::monostate, std::string, uint64_t, double>;

using Cells = std::vector<std::pair<std::string, Cell>>;

struct Table {
  std::vector<std::string> columns;
  std::vector<std::vector<Cell>> rows;
  std::set<std::pair<size_t, std::string>> bold = {};  // by row and column, where a format can

  // Columns appear as they are first named.
  void add_row(const Cells& cells);
  void set(size_t row, const std::string& column, const Cell& cell);
};

enum class Format { table, csv, json, markdown, latex };

std::string readable(const Cell& cell);

// The aligned form leaves out columns that are empty throughout.
std::string format_table(const Table& table, Format format);

// With a title, and as a paragraph, in the formats that people read. LaTeX gets a float that needs
// no package.
std::string format_titled(const std::string& title, const Table& table, Format format);
std::string format_paragraph(const std::string& text, Format format);

// A table of one row, as one JSON object or as one line a column.
std::string format_record(const Table& table, Format format);

// One JSON object: the cells of a record, and then a list for each named table.
std::string format_json(const Table& record,
                        const std::vector<std::pair<std::string, Table>>& lists);

}  // namespace helmholtz
