// Filling a table's gaps.
#include "core/limits.h"
#include "core/text.h"
#include "data/cell_file.h"
#include "drivers/console.h"
#include "drivers/outputs.h"
#include "formats/readers.h"
#include "models/imputation.h"

namespace helmholtz {
namespace {

// Several draws give the table several times over, behind a column that numbers them.
int run_impute(const Arguments& arguments, const Team& /*world*/) {
  const std::string source = arguments.required("data");
  const Auto<size_t> draws = arguments.get("draws", or_auto(count(1, 10'000)), {});
  const uint64_t seed = arguments.get("seed", count(0, INT64_MAX), 1);
  const TrainedModel model = open_trained(arguments.subject, parameters_in(arguments));
  require_belief_net(model.fitted(), "filling gaps");
  const fs::path out = output_in(arguments, inputs_of(model, file_of(source)), true);
  FileText text;
  const DataFile file = read_for(model, later_source_in(arguments), true, &text);
  note(file.account);
  const std::vector<RowFills> fills =
      in_context(source, [&] { return impute_cells(model.fitted(), file.cells, draws, seed); });

  const FileHead& head = file.head;
  const size_t columns = count_columns(head);
  const size_t copies = draws.is_auto() ? 1 : *draws;
  CellPlan plan{{"imputed", copies * fills.size(), columns}, head.separator, head.decimal_comma};
  plan.array.names = head.header_cells.empty() ? head.names : head.header_cells;
  if (copies > 1 && !plan.array.names.empty())
    plan.array.names.insert(plan.array.names.begin(), "draw");
  plan.array.width += copies > 1 ? 1 : 0;
  if (plan.array.width == file.width()) plan.array.image = model.settings().data.image;
  plan.array.keeps_image = head.shape.size() == 2 && plan.array.image.height == head.shape[0];
  FileText::Cursor cursor(text);
  size_t written = 0;
  size_t gaps = 0;
  write_cells(out, plan, [&] {
    const RowFills& row = fills[written % fills.size()];
    const size_t draw = written / fills.size();
    if (written++ % fills.size() == 0) cursor = FileText::Cursor(text);
    const std::vector<std::string_view> known = cursor.next_row(columns);
    std::vector<std::string> cells(known.begin(), known.end());
    for (size_t i = 0; i < row.columns.size(); ++i)
      cells[file.places[row.columns[i]]] = text_of(row.draws[draw][i], head.decimal_comma);
    if (copies > 1) cells.insert(cells.begin(), std::to_string(draw + 1));
    gaps += draw == 0 ? row.columns.size() : 0;
    return cells;
  });
  print(fmt::format("Filled {} in {}{}, and wrote {}\n", counted(gaps, "gap"),
                    counted(fills.size(), "row"),
                    copies > 1 ? fmt::format(" {} times", copies) : "", out.string()));
  return kDone;
}

}  // namespace

Command impute_command() {
  return {.name = "impute",
          .usage = "impute RUN --data FILE --out FILE [--draws N]",
          .purpose =
              "Writes the same table with its gaps filled: with the likeliest category, or the "
              "mean of an ordered column, given the row's other cells.",
          .examples = {"impute runs/survey --data survey.csv --out filled.csv",
                       "impute runs/survey --data survey.csv --draws 20 --out draws.csv"},
          .flags = {{"data", "FILE", "The table"},
                    header_flag(),
                    index_flag(),
                    array_flag(),
                    {"draws", "N",
                     "Multiple imputation: N copies of the table, each filled at random, numbered "
                     "in a first column"},
                    seed_flag(),
                    parameters_flag()},
          .run = run_impute,
          .needs = "a run"};
}

}  // namespace helmholtz
