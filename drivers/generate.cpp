// The commands that put a trained model to use.
#include "analysis/inference.h"
#include "core/limits.h"
#include "data/array_file.h"
#include "drivers/command.h"
#include "drivers/console.h"
#include "formats/readers.h"

namespace helmholtz {
namespace {

constexpr size_t kBlockRows = 256;

Flag array_flag() { return {"out", "FILE", "Ending in .npy, .csv, .h5 or .png"}; }

fs::path output_in(const Arguments& arguments, const std::vector<fs::path>& inputs) {
  fs::path out = arguments.required("out");
  check_array_format(out);
  check_output(out, inputs);
  return out;
}

int run_sample(const Arguments& arguments, const Team& /*world*/) {
  arguments.required("count");
  const size_t total = arguments.get("count", count(1, kMaxRows), 0);
  const uint64_t seed = arguments.get("seed", count(0, INT64_MAX), 1);
  const TrainedModel model = open_trained(arguments.subject, parameters_in(arguments));
  const fs::path out = output_in(arguments, inputs_of(model));
  uint64_t block = 0;
  write_array(out,
              {"samples", total, model.identity.width, !model.is_energy(),
               model.settings().data.image, false, model.profile.schema.kept_names()},
              [&] {
                const size_t rows = std::min(kBlockRows, total - block * kBlockRows);
                return draw_fantasies(model, rows, seed, block++);
              });
  print(fmt::format("Wrote {} to {}\n", counted(total, "sample"), out.string()));
  return kDone;
}

enum class Output { activities, cleaned, cost, energy };

int run_recognize(const Arguments& arguments, const Team& /*world*/) {
  const auto outputs = choice<Output>({"activities", "cleaned", "cost", "energy"});
  const Output output = arguments.get("output", outputs, Output::activities);
  const std::string source = arguments.required("data");
  const TrainedModel model = open_trained(arguments.subject, parameters_in(arguments));
  const std::vector<size_t>& hidden = model.settings().model.hidden;
  const size_t layer = arguments.get("layer", count(1, hidden.size()), 1);
  const size_t samples = arguments.get("samples", count(1, 100'000), 64);
  if (output != Output::activities && model.is_energy() != (output == Output::energy)) {
    refuse("--output {} is for the other model", outputs.write(output));
  }
  if (arguments.has("layer") && output != Output::activities)
    refuse("--layer applies only to activities");
  const bool by_chance = model.settings().data.binarize > Binarize::threshold;
  if (arguments.has("samples") && !by_chance &&
      (model.is_energy() || (output != Output::cost && layer == 1))) {
    refuse(
        "--samples applies only to a Helmholtz machine's cost, to its layers above the first, and "
        "to "
        "data that is binarized by chance");
  }
  const fs::path out = output_in(arguments, inputs_of(model, file_of(source)));
  DataLoader loader;
  const Examples examples =
      examples_for(model, loader, later_source_in(arguments), Draw::later).examples;
  std::ranges::for_each(loader.take_accounts(), note);

  ArrayPlan plan{outputs.write(output), examples.count(),
                 output == Output::activities ? hidden[layer - 1] : 1};
  if (output == Output::cleaned)
    plan = {plan.name,
            plan.rows,
            examples.width(),
            true,
            model.settings().data.image,
            false,
            model.profile.schema.kept_names()};
  // Fewer wide rows go at a time, so that they are written while they are in the cache.
  const size_t block_rows =
      std::clamp<size_t>((1U << 18U) / plan.width, kBlockRows, 4 * kBlockRows);
  size_t first = 0;
  write_array(out, plan, [&]() -> Examples {
    const Examples block = slice_rows(examples, first, block_rows);
    first += block.count();
    if (output == Output::cleaned) return {.bits = clean(model, block, samples)};
    return {.values = output == Output::activities ? layer_activities(model, block, layer, samples)
                                                   : costs_of(model, block, samples)};
  });
  print(fmt::format("Wrote {} of {} to {}\n", counted(plan.rows, "row"),
                    counted(plan.width, "value"), out.string()));
  return kDone;
}

}  // namespace

Command sample_command() {
  return {.name = "sample",
          .usage = "sample RUN --count N --out FILE",
          .purpose =
              "Draws examples from a trained model. The energy model's come from annealed "
              "Hamiltonian chains.",
          .examples = {"sample runs/table --count 100 --out fantasies.csv"},
          .flags = {{"count", "N", "How many"},
                    array_flag(),
                    {"seed", "N", "Of the draws [1]"},
                    parameters_flag()},
          .run = run_sample,
          .needs = "a run"};
}

Command recognize_command() {
  return {.name = "recognize",
          .usage = "recognize RUN --data FILE --out FILE",
          .purpose =
              "Gives a layer's activities for each example, the data cleaned through the first "
              "layer, or "
              "each example's cost in bits or energy in nats.",
          .examples = {"recognize runs/table --data table.csv --layer 2 --out codes.npy",
                       "recognize runs/table --data table.csv --output cleaned --out cleaned.csv"},
          .flags = {{"data", "SOURCE", "The examples"},
                    header_flag(),
                    index_flag(),
                    array_flag(),
                    {"output", "WHAT",
                     "activities; for a Helmholtz machine cleaned or cost; for the energy model "
                     "energy [activities]"},
                    {"layer", "N", "Whose activities [1]"},
                    {"samples", "K",
                     "Passes to average for the cost, for layers above the first, and over a "
                     "binarization by chance [64]"},
                    parameters_flag()},
          .run = run_recognize,
          .needs = "a run"};
}

}  // namespace helmholtz
