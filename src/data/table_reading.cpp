#include "data/table_reading.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <utility>

#include "core/error.h"
#include "core/text.h"
#include "data/column_kinds.h"

namespace helmholtz {
namespace {

// In few rows of small counts it could be chance, unless it goes past them. `fill` gives a column's
// values, with NaN for all that is no number.
void refuse_totals(size_t rows, size_t columns,
                   const std::function<void(size_t, std::vector<double>&)>& fill) {
  if (rows < 4) return;
  bool stands_out = false;
  size_t summed = 0;
  std::vector<double> values(rows);
  for (size_t c = 0; c < columns; ++c) {
    fill(c, values);
    const double last = values.back();
    if (std::isnan(last)) continue;
    double sum = 0;
    double largest = 0;
    for (const double value : std::span(values).first(rows - 1)) {
      sum += std::isnan(value) ? 0 : value;
      largest = std::fmax(largest, std::abs(value));
    }
    if (std::abs(sum - last) > 1e-3 * std::max(largest, std::abs(last))) return;
    stands_out = stands_out || std::abs(last) > largest;
    ++summed;
  }
  if (stands_out && (summed > 2 || rows > 10))
    refuse("its last row is the sum of those above, and so no example: delete it");
}

}  // namespace

std::string title_of_column(const FileHead& head, size_t place) {
  const bool has_name = !head.names.empty() && !head.names[place].empty();
  return has_name ? fmt::format("column '{}'", excerpt(head.names[place]))
                  : fmt::format("column {}", place + 1);
}

CellTable empty_table(const FileHead& head, const ColumnPlaces& places, const KindSettings& kinds,
                      bool has_index) {
  CellTable table;
  std::map<size_t, size_t> by_place;
  for (const size_t place : places) {
    by_place[place] = table.columns.size();
    table.columns.emplace_back().title = title_of_column(head, place);
    table.columns.back().is_nominal = !head.nominal.empty() && head.nominal[place];
  }
  const auto columns_in = [&](const char* option, const std::string& list) {
    std::vector<CellColumn*> found;
    const bool all = list == "all";
    for (const size_t place :
         all ? places : in_context(option, [&] { return columns_named(list, head, has_index); })) {
      if (!by_place.contains(place))
        refuse("{}: {} is dropped", option, title_of_column(head, place));
      found.push_back(&table.columns[by_place[place]]);
    }
    return found;
  };
  const std::array lists{std::tuple("--categorical", kinds.categorical, ColumnKind::categorical),
                         std::tuple("--ordinal", kinds.ordinal, ColumnKind::ordinal),
                         std::tuple("--real", kinds.real, ColumnKind::real)};
  // 'all' is for the columns that no list names.
  bool had_all = false;
  for (const bool all : {false, true}) {
    for (const auto& [option, list, kind] : lists) {
      if (all != (list == "all")) continue;
      if (all && std::exchange(had_all, true))
        refuse("{}: only one kind can be for all columns", option);
      for (CellColumn* column : columns_in(option, list)) {
        if (!all && column->kind.value_or(kind) != kind)
          refuse("{}: {} is given two kinds", option, column->title);
        column->kind = column->kind.value_or(kind);
        column->keeps_spellings = true;
      }
    }
  }
  for (CellColumn* column : columns_in("--missing-as-level", kinds.gap_is_level))
    column->gap_is_level = true;
  return table;
}

SettledTable settle_table(CellTable& table, Schema& schema) {
  SettledTable settled{.is_bits = true};
  const ColumnPlaces places = kept_places(schema);
  std::vector<CellColumn> kept;
  for (size_t c = 0; c < places.size(); ++c) {
    CellColumn& column = table.columns[c];
    const Census census(column, table.rows);
    if (const auto reason =
            settle_kind(column, census, table.rows, schema.columns[places[c]].name)) {
      schema.columns[places[c]].use = Schema::Use::dropped;
      settled.left_out.push_back(fmt::format("{} ({})", column.title, *reason));
      continue;
    }
    settled.is_bits = settled.is_bits && column.kind == ColumnKind::binary && census.is_bits() &&
                      census.gaps == 0;
    kept.push_back(std::move(column));
  }
  if (kept.empty()) refuse("no column is left to model, without {}", settled.left_out[0]);
  table.columns = std::move(kept);
  return settled;
}

void refuse_totals_in(const CellTable& table) {
  refuse_totals(table.rows, table.columns.size(), [&](size_t c, std::vector<double>& values) {
    table.columns[c].for_each(table.rows,
                              [&](size_t row, const TextCell& cell) { values[row] = cell.number; });
  });
}

void refuse_totals_in(ConstView rows) {
  refuse_totals(rows.rows, rows.cols, [&](size_t c, std::vector<double>& values) {
    for (size_t r = 0; r < rows.rows; ++r) values[r] = rows[r][c];
  });
}

}  // namespace helmholtz
