// The commands that put a trained model to use.
#include "core/limits.h"
#include "data/array_file.h"
#include "data/cell_file.h"
#include "drivers/command.h"
#include "drivers/console.h"
#include "formats/readers.h"
#include "formats/text_cells.h"
#include "models/imputation.h"

namespace helmholtz {
namespace {

Flag array_flag() { return {"out", "FILE", "Ending in .csv or, for numbers, .npy, .h5 or .png"}; }
Flag seed_flag() { return {"seed", "N", "Of the draws [1]"}; }

fs::path output_in(const Arguments& arguments, const std::vector<fs::path>& inputs, bool of_cells) {
  fs::path out = arguments.required("out");
  (of_cells ? check_cell_format : check_array_format)(out);
  check_output(out, inputs);
  return out;
}

ArrayPlan plan_of_data(const TrainedModel& model, const std::string& name, size_t rows) {
  const Profile& profile = model.profile;
  return {name,
          rows,
          profile.schema.width(),
          !profile.whitens() && !profile.coding,
          model.settings().data.image,
          false,
          profile.schema.kept_names()};
}

GivenCells given_in(const Arguments& arguments, const TrainedModel& model) {
  if (!arguments.has("given")) return {};
  require_belief_net(model.fitted(), "--given");
  std::vector<std::pair<std::string, std::string>> named;
  for (const std::string& text : arguments.all("given")) {
    const size_t equals = text.find('=');
    if (equals == std::string::npos) refuse("--given: '{}' is not NAME=VALUE", excerpt(text));
    named.emplace_back(trim(text.substr(0, equals)), trim(text.substr(equals + 1)));
  }
  return in_context("--given", [&] { return given_cells(model.profile, named); });
}

int run_sample(const Arguments& arguments, const Team& /*world*/) {
  const size_t total = arguments.get("count", count(1, kMaxRows), 100);
  const uint64_t seed = arguments.get("seed", count(0, INT64_MAX), 1);
  const TrainedModel model = open_trained(arguments.subject, parameters_in(arguments));
  const GivenCells given = given_in(arguments, model);
  const bool of_cells = model.profile.coding || !given.empty();
  const fs::path out = output_in(arguments, inputs_of(model), of_cells);
  const ArrayPlan plan = plan_of_data(model, "samples", total);
  uint64_t block = 0;
  const auto block_rows = [&] {
    return std::min(kSampleBlockRows, total - block * kSampleBlockRows);
  };
  if (of_cells) {
    std::vector<CellRow> rows;
    size_t written = 0;
    write_cells(out, {plan}, [&] {
      block = written / kSampleBlockRows;
      if (written % kSampleBlockRows == 0)
        rows = sample_cells(model.fitted(), given, block_rows(), seed, block);
      return texts_of(rows[written++ % kSampleBlockRows]);
    });
  } else {
    write_array(out, plan, [&] {
      const size_t rows = block_rows();
      return model.fitted().sample(rows, seed, block++);
    });
  }
  print(fmt::format("Wrote {} to {}\n", counted(total, "sample"), out.string()));
  return kDone;
}

// The places of --keep's columns in the file.
std::vector<uint64_t> kept_in(const Arguments& arguments, const TrainedModel& model,
                              const DataFile& file) {
  const bool has_index =
      file.head.unnamed_index || (model.profile.schema.columns[0].use == Schema::Use::index &&
                                  std::ranges::count(file.places, 0) == 0);
  FileHead head = file.head;
  if (has_index && head.names.empty()) head.names.resize(count_columns(head));
  if (has_index && head.names[0].empty()) head.names[0] = "index";
  return in_context("--keep",
                    [&] { return columns_named(arguments.text("keep"), head, has_index); });
}

// With a header, the columns of --keep, and a table's own labels.
void write_recognized_cells(const fs::path& out, ArrayPlan plan, const TrainedModel& model,
                            bool gives_data, const DataFile& file, const FileText& text,
                            const std::vector<uint64_t>& kept,
                            const std::function<Examples()>& next_block) {
  if (!kept.empty() && plan.names.empty()) {
    const std::string name =
        gives_data ? "column"
                   : (plan.name == "activities" ? "unit" : replace_all(plan.name, "-", "_"));
    for (size_t c = 1; c <= plan.width; ++c)
      plan.names.push_back(gives_data || name == "unit"
                               ? fmt::format("{}_{}", name, c)
                               : name + (name == "cost" ? "_bits" : "_nats"));
  }
  for (size_t k = 0; k < kept.size(); ++k) {
    const std::string name = file.head.names.empty() ? "" : file.head.names[kept[k]];
    plan.names.insert(plan.names.begin() + ptrdiff_t(k),
                      name.empty() ? fmt::format("kept_{}", k + 1) : name);
  }
  plan.width += kept.size();
  plan.binary = plan.binary && kept.empty();
  if (!kept.empty()) plan.image = {};
  const auto coding = gives_data ? model.profile.cell_coding() : nullptr;
  FileText::Cursor cursor(text);
  Examples block;
  size_t next = 0;
  write_cells(out, {plan}, [&] {
    if (next == block.count()) std::tie(block, next) = std::pair(next_block(), 0);
    std::vector<std::string> cells;
    const std::vector<std::string_view> row =
        cursor.next_row(kept.empty() ? 0 : count_columns(file.head));
    for (const uint64_t place : kept) cells.push_back(inert_cell(row[place]));
    if (coding)
      std::ranges::copy(texts_of(decode_cells(*coding, block.bits[next], nullptr)),
                        std::back_inserter(cells));
    for (size_t c = 0; c < block.values.cols(); ++c)
      cells.push_back(fmt::format("{}", block.values[next][c]));
    ++next;
    return cells;
  });
}

int run_recognize(const Arguments& arguments, const Team& /*world*/) {
  const std::string source = arguments.required("data");
  const TrainedModel model = open_trained(arguments.subject, parameters_in(arguments));
  const RecognitionRequest request{lower_case(arguments.text("output", "activities")),
                                   arguments.get("layer", or_auto(count(1, kMaxLayers)), {}),
                                   arguments.get("samples", or_auto(count(1, 100'000)), {})};
  const Recognizer recognizer = model.fitted().recognizer(request);
  const bool of_cells = arguments.has("keep") || (recognizer.gives_data && model.profile.coding);
  const fs::path out = output_in(arguments, inputs_of(model, file_of(source)), of_cells);
  Examples examples;
  DataFile file;
  FileText text;
  std::vector<uint64_t> kept;
  if (arguments.has("keep") || model.profile.coding) {
    file = read_for(model, later_source_in(arguments), false, &text);
    kept = kept_in(arguments, model, file);
    examples = in_context(source, [&] {
      return prepare_later(file, model.settings().data, model.profile, Split::test, Draw::later);
    });
    note(file.account);
  } else {
    DataLoader loader;
    examples = examples_for(model, loader, later_source_in(arguments), Draw::later).examples;
    std::ranges::for_each(loader.take_accounts(), note);
  }
  const ArrayPlan plan = recognizer.gives_data
                             ? plan_of_data(model, request.output, examples.count())
                             : ArrayPlan{request.output, examples.count(), recognizer.width};
  size_t first = 0;
  const auto next_block = [&] {
    const Examples block = slice_rows(examples, first, recognition_block_rows(recognizer));
    first += block.count();
    return recognizer.apply(block);
  };
  if (of_cells) {
    write_recognized_cells(out, plan, model, recognizer.gives_data, file, text, kept, next_block);
  } else {
    write_array(out, plan, next_block);
  }
  print(fmt::format("Wrote {} of {} to {}\n", counted(plan.rows, "row"),
                    counted(plan.width + kept.size(), "value"), out.string()));
  return kDone;
}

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

Command sample_command() {
  return {.name = "sample",
          .usage = "sample RUN [--count N] [--given NAME=VALUE]... --out FILE",
          .purpose =
              "Draws examples from a trained model. The energy model's come from annealed "
              "Hamiltonian chains.",
          .examples =
              {"sample runs/table --count 100 --out fantasies.csv",
               "sample runs/penguins --given species=Gentoo --given sex=male --out gentoos.csv"},
          .flags = {{"count", "N", "How many [100]"},
                    {"given", "NAME=VALUE",
                     "A cell that every row is to have. NAME may be a column's number", true},
                    array_flag(),
                    seed_flag(),
                    parameters_flag()},
          .run = run_sample,
          .needs = "a run"};
}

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

Command recognize_command() {
  return {
      .name = "recognize",
      .usage = "recognize RUN --data FILE --out FILE",
      .purpose =
          "Gives a layer's activities for each example, the data cleaned through the first "
          "layer, or "
          "each example's cost in bits or energy in nats.",
      .examples = {"recognize runs/table --data table.csv --layer 2 --out codes.npy",
                   "recognize runs/table --data table.csv --output cleaned --out cleaned.csv"},
      .flags =
          {{"data", "SOURCE", "The examples"},
           header_flag(),
           index_flag(),
           array_flag(),
           {"output", "WHAT",
            "activities or log-likelihood; for a Helmholtz machine cleaned or cost; for "
            "the energy model "
            "energy [activities]"},
           {"keep", "COLUMNS", "Columns of the file to write before the result, such as its ids"},
           {"layer", "N", "Whose activities [1]"},
           {"samples", "K",
            "Passes to average for the cost, for layers above the first, and over a "
            "binarization by chance [64]. For the log-likelihood, importance samples [annealing]"},
           parameters_flag()},
      .run = run_recognize,
      .needs = "a run"};
}

}  // namespace helmholtz
