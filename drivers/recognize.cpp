// What a trained model makes of each row of a file.
#include "core/limits.h"
#include "core/text.h"
#include "data/cell_file.h"
#include "drivers/console.h"
#include "drivers/outputs.h"
#include "formats/readers.h"
#include "formats/text_cells.h"

namespace helmholtz {
namespace {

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
    cells.reserve(plan.width);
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

}  // namespace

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
