// Drawing rows from a trained model.
#include "core/limits.h"
#include "core/text.h"
#include "data/cell_file.h"
#include "drivers/console.h"
#include "drivers/outputs.h"
#include "models/imputation.h"

namespace helmholtz {
namespace {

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

}  // namespace helmholtz
