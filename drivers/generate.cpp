// The commands that put a trained model to use.
#include "core/limits.h"
#include "data/array_file.h"
#include "drivers/command.h"
#include "drivers/console.h"
#include "formats/readers.h"

namespace helmholtz {
namespace {

Flag array_flag() { return {"out", "FILE", "Ending in .npy, .csv, .h5 or .png"}; }

fs::path output_in(const Arguments& arguments, const std::vector<fs::path>& inputs) {
  fs::path out = arguments.required("out");
  check_array_format(out);
  check_output(out, inputs);
  return out;
}

ArrayPlan plan_of_data(const TrainedModel& model, const std::string& name, size_t rows) {
  return {name,
          rows,
          model.identity.width,
          !model.profile.whitens(),
          model.settings().data.image,
          false,
          model.profile.schema.kept_names()};
}

int run_sample(const Arguments& arguments, const Team& /*world*/) {
  arguments.required("count");
  const size_t total = arguments.get("count", count(1, kMaxRows), 0);
  const uint64_t seed = arguments.get("seed", count(0, INT64_MAX), 1);
  const TrainedModel model = open_trained(arguments.subject, parameters_in(arguments));
  const fs::path out = output_in(arguments, inputs_of(model));
  uint64_t block = 0;
  write_array(out, plan_of_data(model, "samples", total), [&] {
    const size_t rows = std::min(kSampleBlockRows, total - block * kSampleBlockRows);
    return model.fitted().sample(rows, seed, block++);
  });
  print(fmt::format("Wrote {} to {}\n", counted(total, "sample"), out.string()));
  return kDone;
}

int run_recognize(const Arguments& arguments, const Team& /*world*/) {
  const std::string source = arguments.required("data");
  const TrainedModel model = open_trained(arguments.subject, parameters_in(arguments));
  const fs::path out = output_in(arguments, inputs_of(model, file_of(source)));
  const RecognitionRequest request{lower_case(arguments.text("output", "activities")),
                                   arguments.get("layer", or_auto(count(1, kMaxLayers)), {}),
                                   arguments.get("samples", or_auto(count(1, 100'000)), {})};
  const Recognizer recognizer = model.fitted().recognizer(request);
  DataLoader loader;
  const Examples examples =
      examples_for(model, loader, later_source_in(arguments), Draw::later).examples;
  std::ranges::for_each(loader.take_accounts(), note);

  const ArrayPlan plan = recognizer.gives_data
                             ? plan_of_data(model, request.output, examples.count())
                             : ArrayPlan{request.output, examples.count(), recognizer.width};
  size_t first = 0;
  write_array(out, plan, [&] {
    const Examples block = slice_rows(examples, first, recognition_block_rows(recognizer));
    first += block.count();
    return recognizer.apply(block);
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
           {"layer", "N", "Whose activities [1]"},
           {"samples", "K",
            "Passes to average for the cost, for layers above the first, and over a "
            "binarization by chance [64]. For the log-likelihood, importance samples [annealing]"},
           parameters_flag()},
      .run = run_recognize,
      .needs = "a run"};
}

}  // namespace helmholtz
