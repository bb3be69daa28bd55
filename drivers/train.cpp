#include "core/numbers.h"
#include "drivers/command.h"
#include "drivers/console.h"
#include "drivers/training_commands.h"
#include "run/training.h"
#include "store/survey.h"

namespace helmholtz {
namespace {

// The ranks of a launcher that was killed take a moment to notice.
constexpr double kGraceSeconds = 2;

int print_outcome(const fs::path& folder) {
  const RunFile file(run_file_in(folder));
  const RunHeader header = file.header();
  if (header.status == Status::stopped) {
    note(fmt::format("Stopped and saved at step {} of {}. Repeat the command to go on.",
                     header.step, header.steps));
    return kStopped;
  }
  if (header.status == Status::diverged) {
    note(fmt::format("helmholtz: the run diverged by step {}; try a lower --rate", header.step));
    return kFailed;
  }
  Table table;
  std::map<std::string, size_t> rows;
  for (const auto& [split, figures] : file.results()) {
    for (const Figure& figure : figures) {
      const auto [row, fresh] = rows.emplace(figure.key(), rows.size());
      if (fresh) table.add_row({{"figure", figure.key()}});
      table.set(row->second, split, figure.value);
    }
  }
  print(fmt::format("{}Finished at step {}: {}\n", format_table(table, Format::table), header.step,
                    run_file_in(folder).string()));
  if (header.ran_out_of_patience())
    print(fmt::format(
        "It ended before step {} because --patience {} ran out. More patience goes on from here.\n",
        header.steps, file.identity().settings.loop.patience));
  return kDone;
}

int run_train(const Arguments& arguments, const Team& world) {
  const fs::path folder = arguments.text("out");
  DataLoader loader;
  loader.serves_one_run = true;
  Settings settings;
  world.together([&] {
    settings = single_run_in(arguments);
    if (world.size() > settings.loop.shards) {
      refuse(
          "{} ranks cannot share {}: raise --shards, or use 'helmholtz study' for independent runs",
          world.size(), counted(settings.loop.shards, "shard"));
    }
  });
  const Host host = console_host(settings.loop.max_time, "steps", world.leads());
  for (const double start = now(); !train(settings, loader, folder, world, host); sleep_for(0.1)) {
    world.from_leader([&] {
      const std::optional<Holder> holder = find_holder(run_file_in(folder));
      if (holder && now() - start > kGraceSeconds)
        refuse("{} is in use by {}", folder.string(), holder->who);
    });
  }
  return world.from_leader([&] { return print_outcome(folder); });
}

}  // namespace

Settings single_run_in(const Arguments& arguments) {
  Experiment experiment = experiment_in(arguments);
  if (!experiment.sweeps.empty()) {
    refuse("{} sweeps over {}: use 'helmholtz study', or give --{}", arguments.subject,
           experiment.sweeps[0].name, experiment.sweeps[0].name);
  }
  if (!experiment.seeds.empty() && experiment.given.emplace("seed", experiment.seeds).second &&
      !to_number(experiment.seeds)) {
    refuse("{} has the seeds {}: use 'helmholtz study', or give --seed", arguments.subject,
           experiment.seeds);
  }
  const std::string folder = arguments.required("out");
  if (is_study(folder)) refuse("{} holds a study: choose another --out", folder);
  return settings_with(experiment, {});
}

Command train_command() {
  return {.name = "train",
          .usage = "train [EXPERIMENT] [OPTIONS] --out DIR",
          .purpose =
              "Trains one run, or goes on with it. Under mpirun or srun its shards spread over the "
              "ranks. "
              "EXPERIMENT is an .ini file or the name of a shipped one, and the command line "
              "overrides it.",
          .examples = {"train bars --out runs/bars", "train --data table.csv --out runs/table",
                       "train patches --data photographs --out runs/patches"},
          .flags = {{"out", "DIR", "The run's folder"}},
          .run = run_train,
          .takes_settings = true,
          .uses_ranks = true};
}

}  // namespace helmholtz
