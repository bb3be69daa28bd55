#include "data/coding.h"

#include <cmath>
#include <numbers>
#include <numeric>

#include "core/error.h"
#include "core/limits.h"
#include "core/text.h"
#include "data/column_fitting.h"

namespace helmholtz {
namespace {

// "Is it above the middle one of these bins?" Returns the subtree's root.
Decisions::Node add_halvings(std::span<const double> weights, size_t first_bin,
                             Decisions& decisions) {
  if (weights.size() == 1) return ~Decisions::Node(first_bin);
  const size_t unit = decisions.units();
  const size_t cut = even_cut(weights);
  decisions.next.emplace_back();
  const Decisions::Node lower = add_halvings(weights.first(cut), first_bin, decisions);
  const Decisions::Node upper = add_halvings(weights.subspan(cut), first_bin + cut, decisions);
  decisions.next[unit] = {lower, upper};
  return Decisions::Node(unit);
}

// "Is it this label?", from the rarest on. Each unit then learns from nearly all rows, and at most
// one is on.
void add_chain(size_t bins, Decisions& decisions) {
  for (size_t bin = bins - 1; bin > 0; --bin)
    decisions.next.push_back(
        {bin > 1 ? Decisions::Node(decisions.units() + 1) : ~0, ~Decisions::Node(bin)});
}

// Enough rows for each bin's weights, and not so many units that a wide table becomes slow.
size_t usual_bins(size_t rows, size_t columns) {
  return std::max<size_t>(
      4, std::min({size_t(std::sqrt(double(rows)) / 2), size_t{24}, 4096 / columns + 1}));
}

}  // namespace

Coding::Coding(std::vector<Column> all) : columns(std::move(all)) {
  for (const Column& column : columns) {
    if (column.is_ordered()) {
      add_halvings(column.bin_weights(), 0, decisions);
    } else {
      add_chain(column.bins(), decisions);
    }
    decisions.firsts.push_back(uint32_t(decisions.units()));
  }
  for (size_t c = 0; c < columns.size(); ++c) {
    if (columns[c].has_gaps && columns[c].bins() > 1)
      decisions.gap_units.emplace(c, decisions.width());
  }
  if (decisions.width() > kMaxWidth)
    refuse("its columns need {} units, which is over the limit of {}", decisions.width(),
           kMaxWidth);
  if (decisions.width() == 0) refuse("none of its columns varies");
}

std::shared_ptr<const Coding> Coding::of_bits(size_t width) {
  return std::make_shared<Coding>(std::vector(width, Column::of_bits()));
}

// In another encoding a label would not match the same one in a later file.
static void require_utf8(const CellColumn& cells, std::string_view label) {
  if (!is_utf8(label))
    refuse("line {}, {}: the text is not UTF-8; save the file as 'CSV UTF-8'",
           cells.first_line_of(label), cells.title);
}

Coding fit_coding(const CellTable& table, std::span<const uint32_t> training_rows, size_t bins,
                  bool images) {
  std::vector<bool> chosen(table.rows);
  for (const uint32_t row : training_rows) chosen[row] = true;
  if (bins == 0) bins = usual_bins(training_rows.size(), table.columns.size());
  std::map<double, size_t> shared;  // the darkest and the brightest grey
  for (size_t c = 0; c < table.columns.size() && images; ++c) {
    const Census census(table.columns[c], table.rows);
    images = census.words.empty() && census.is_whole();
    if (images)
      shared.insert({{census.numbers.front().first, 0}, {census.numbers.back().first, 0}});
  }
  const double span = images ? shared.rbegin()->first - shared.begin()->first : 0;
  std::vector<Column> columns;
  for (const CellColumn& cells : table.columns) {
    Census census(cells, table.rows, chosen);
    ColumnKind kind = cells.kind.value_or(ColumnKind::categorical);
    if (span > 1 && span < kWidestCount &&
        (kind == ColumnKind::binary || kind == ColumnKind::ordinal)) {
      kind = ColumnKind::ordinal;
      census.is_of_pixel = true;
      if (census.numbers.front().first > shared.begin()->first)
        census.numbers.emplace(census.numbers.begin(), *shared.begin());
      if (census.numbers.back().first < shared.rbegin()->first)
        census.numbers.emplace_back(*shared.rbegin());
    }
    columns.push_back(fit_column(census, kind, cells.gap_is_level, bins));
    for (const std::string& label : columns.back().labels) require_utf8(cells, label);
  }
  return Coding(std::move(columns));
}

std::string kinds_in_words(const Coding& coding, const std::vector<std::string>& names) {
  constexpr size_t kMostNamed = 12;
  std::vector<std::string> parts;
  const auto add = [&](std::string_view what, const auto& holds) {
    std::vector<std::string> found;
    for (size_t c = 0; c < coding.columns.size(); ++c) {
      if (holds(coding.columns[c]))
        found.push_back(names.empty() || names[c].empty() ? std::to_string(c + 1)
                                                          : excerpt(names[c]));
    }
    const size_t count = found.size();
    if (count > kMostNamed) found[kMostNamed] = "...";
    found.resize(std::min(count, kMostNamed + 1));
    if (count > 0) parts.push_back(fmt::format("{} {} ({})", count, what, fmt::join(found, ", ")));
  };
  for (const ColumnKind kind :
       {ColumnKind::binary, ColumnKind::categorical, ColumnKind::ordinal, ColumnKind::real})
    add(name_of(kind), [&](const Column& column) { return column.kind == kind; });
  add("with gaps", [](const Column& column) { return column.has_gaps; });
  return fmt::format("Columns: {}", fmt::join(parts, "; "));
}

std::string unseen_in_words(const Coding& coding, const CellTable& table) {
  size_t count = 0;
  std::string first;
  for (size_t c = 0; c < coding.columns.size(); ++c) {
    if (coding.columns[c].unseen == 0) continue;
    const CellColumn& cells = table.columns[c];
    const ColumnReader reader(coding.columns[c]);
    cells.for_each(table.rows, [&](size_t row, const TextCell& cell) {
      const CellReading reading = reader.read_in(cells, row, cell);
      if (reading.is_gap || reading.level != CellReading::kNone) return;
      require_utf8(cells, cell.text);
      if (count++ == 0)
        first = fmt::format("'{}' in {}",
                            cell.text.empty() ? fmt::format("{}", cell.number) : excerpt(cell.text),
                            cells.title);
    });
  }
  return count == 0 ? ""
                    : fmt::format("; training never saw the values of {}, such as {}",
                                  counted(count, "cell"), first);
}

Examples encode_cells(const Coding& coding, const CellTable& table) {
  const Decisions& decisions = coding.decisions;
  require_memory(double(table.rows) * double(decisions.width()) / 2, "coding its cells");
  Examples coded{.bits = BitMatrix(table.rows, decisions.width()),
                 .counted = BitMatrix(table.rows, decisions.width())};
  std::vector<double> nats(table.rows);
  for (size_t c = 0; c < coding.columns.size(); ++c) {
    const Column& column = coding.columns[c];
    const ColumnReader reader(column);
    const auto paths = decisions.paths(c);
    table.columns[c].for_each(table.rows, [&](size_t row, const TextCell& cell) {
      const CellReading reading = reader.read_in(table.columns[c], row, cell);
      nats[row] -= reading.log_prob;
      if (reading.level == CellReading::kNone) return decisions.mark_gap(c, coded.bits[row]);
      Decisions::follow(paths[column.bin_of(reading.level)], coded.bits[row], coded.counted[row]);
    });
  }
  for (const double cost : nats) coded.cost_offsets.push_back(float(cost * std::numbers::log2e));
  return coded;
}

CellRow decode_cells(const Coding& coding, const Word* states, Stream* stream) {
  CellRow row;
  for (size_t c = 0; c < coding.columns.size(); ++c) {
    const Column& column = coding.columns[c];
    const size_t bin = coding.decisions.leaf_in(c, states);
    std::vector<double> certain(stream != nullptr ? 0 : column.bins());
    if (stream == nullptr) certain[bin] = 1;
    row.push_back(stream != nullptr ? draw_cell(column, bin, *stream)
                                    : best_guess(column, certain));
  }
  return row;
}

Matrix decode_numbers(const Coding& coding, const Examples& examples) {
  Matrix numbers(examples.count(), coding.columns.size());
  for (size_t r = 0; r < examples.count(); ++r) {
    const CellRow cells = decode_cells(coding, examples.bits[r], nullptr);
    for (size_t c = 0; c < cells.size(); ++c)
      numbers[r][c] =
          float(std::isnan(cells[c].number) ? double(coding.decisions.leaf_in(c, examples.bits[r]))
                                            : cells[c].number);
  }
  return numbers;
}

}  // namespace helmholtz
