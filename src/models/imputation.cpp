#include "models/imputation.h"

#include "core/limits.h"
#include "core/text.h"
#include "formats/text_cells.h"
#include "models/family.h"
#include "models/helmholtz/completer.h"

namespace helmholtz {
namespace {

void check_given(const Column& column, const std::string& text) {
  const CellReading reading = ColumnReader(column).read(typed_cell(text));
  if (reading.is_gap) refuse("a gap is no condition");
  if (reading.level != CellReading::kNone) return;
  const auto shown = std::span(column.labels).first(std::min<size_t>(column.labels.size(), 20));
  refuse("the training data has no '{}' in this column{}{}", excerpt(text),
         shown.empty() ? "" : ", only ",
         shown.empty() ? "" : fmt::format("'{}'", fmt::join(shown, "', '")));
}

}  // namespace

void require_belief_net(const Fitted& model, std::string_view purpose) {
  const Family& family = *model.settings.family;
  if (family.belief_net == nullptr)
    refuse("this run holds {}, and {} needs a Helmholtz machine", family.title, purpose);
}

std::vector<RowFills> impute_cells(const Fitted& model, const CellTable& table, Auto<size_t> draws,
                                   uint64_t seed) {
  const auto coding = model.profile.cell_coding();
  const Examples rows = encode_cells(*coding, table);
  std::vector<RowFills> fills(table.rows);
  double gaps = 0;
  for (size_t c = 0; c < table.columns.size(); ++c) {
    const ColumnReader reader(coding->columns[c]);
    table.columns[c].for_each(table.rows, [&](size_t row, const TextCell& cell) {
      if (!std::isnan(cell.number) || !reader.read(cell).is_gap) return;
      fills[row].columns.push_back(c);
      ++gaps;
    });
  }
  require_memory(gaps * double(sizeof(OwnedCell) * (draws.is_auto() ? 1 : *draws)),
                 "so many gaps and --draws");
  Completer completer(model.settings.family->belief_net(model));
  for (size_t r = 0; r < table.rows; ++r) {
    const std::vector<size_t>& columns = fills[r].columns;
    if (columns.empty()) continue;
    Stream stream(seed, Purpose::sampling, 1, r);
    const DataRows row = rows.rows().slice(r, 1);
    if (draws.is_auto()) {
      const auto chances = completer.chances(row, columns, stream);
      CellRow& cells = fills[r].draws.emplace_back();
      for (size_t i = 0; i < columns.size(); ++i)
        cells.push_back(best_guess(coding->columns[columns[i]], chances[i]));
      continue;
    }
    const BitMatrix drawn = completer.draw(row, draws, stream);
    for (size_t d = 0; d < drawn.rows(); ++d) {
      CellRow& cells = fills[r].draws.emplace_back();
      for (const size_t c : columns)
        cells.push_back(
            draw_cell(coding->columns[c], coding->decisions.leaf_in(c, drawn[d]), stream));
    }
  }
  return fills;
}

GivenCells given_cells(const Profile& profile,
                       const std::vector<std::pair<std::string, std::string>>& named) {
  const auto coding = profile.cell_coding();
  const FileHead head{.shape = {coding->columns.size()}, .names = profile.schema.kept_names()};
  GivenCells given;
  for (const auto& [name, text] : named) {
    in_context(excerpt(name), [&, name = name, text = text] {
      const auto is_left_out = [&](const Schema::Column& column) {
        return column.name == name && column.use != Schema::Use::kept;
      };
      if (std::ranges::any_of(profile.schema.columns, is_left_out))
        refuse("the model leaves this column out");
      const std::vector<uint64_t> columns = columns_named(name, head, false);
      if (columns.empty()) refuse("name a column");
      for (const size_t column : columns) {
        check_given(coding->columns[column], text);
        if (!given.emplace(column, text).second) refuse("the column is given twice");
      }
    });
  }
  return given;
}

std::vector<CellRow> sample_cells(const Fitted& model, const GivenCells& given, size_t count,
                                  uint64_t seed, uint64_t block) {
  const auto coding = model.profile.cell_coding();
  Stream stream(seed, Purpose::sampling, 2, block);
  BitMatrix states;
  if (given.empty()) {
    states = model.sample(count, seed, block).bits;
  } else {
    CellTable condition{1, std::vector<CellColumn>(coding->columns.size())};
    for (size_t c = 0; c < condition.columns.size(); ++c) {
      // Where a gap would be read as a level, a number that no cell can hold stands for "unknown".
      const TextCell unknown{"", coding->columns[c].gap_is_level ? HUGE_VAL : kNotANumber};
      condition.columns[c].add(0, given.contains(c) ? typed_cell(given.at(c)) : unknown, 1);
    }
    states = Completer(model.settings.family->belief_net(model))
                 .draw(encode_cells(*coding, condition).rows(), count, stream);
  }
  std::vector<CellRow> rows;
  for (size_t r = 0; r < count; ++r) rows.push_back(decode_cells(*coding, states[r], &stream));
  for (const auto& [c, text] : given) {
    const Column& column = coding->columns[c];
    const OwnedCell cell =
        column.is_ordered()
            ? OwnedCell{"", typed_cell(text).number}
            : cell_at_level(column, ColumnReader(column).read(typed_cell(text)).level);
    for (CellRow& row : rows) row[c] = cell;
  }
  return rows;
}

}  // namespace helmholtz
