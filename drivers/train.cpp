#include "cluster/launcher.h"
#include "core/numbers.h"
#include "drivers/command.h"
#include "drivers/console.h"
#include "drivers/training_commands.h"
#include "drivers/workers.h"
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
    const std::string reason = header.logbook.last_reason();
    note(fmt::format("helmholtz: the run diverged by step {}{}; try a lower --rate", header.step,
                     reason.empty() ? "" : ": " + reason));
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

// Where the script of every rank has this command, one trains and the others wait for it.
void check_wait(const fs::path& folder, double seconds, const Host& host) {
  if (host.stop()) throw Stopped(fmt::format("stopped while waiting for {}", folder.string()));
  const std::optional<Holder> holder = find_holder(run_file_in(folder));
  if (holder && seconds > kGraceSeconds && this_launch().role != Launch::Role::guest)
    refuse("{} is in use by {}", folder.string(), holder->who);
}

int run_train(const Arguments& arguments, const Team& world) {
  const fs::path folder = arguments.text("out");
  DataLoader loader;
  loader.serves_one_run = true;
  Settings settings;
  size_t cores = 1;
  world.together([&] {
    settings = single_run_in(arguments);
    cores = jobs_in(arguments, world);
    if (arguments.has("jobs") && cores > 1 && settings.loop.shards == 1)
      refuse("--jobs would have no effect on one shard: raise --shards");
    if (world.size() > settings.loop.shards) {
      refuse(
          "{} ranks cannot share {}: raise --shards, or use 'helmholtz study' for independent runs",
          world.size(), counted(settings.loop.shards, "shard"));
    }
  });
  Host host = console_host(settings.loop.max_time, "steps", world.leads());
  host.began = program_time();
  const size_t shards = settings.loop.shards;
  if (shards > 1 && this_launch().role == Launch::Role::guest && this_launch().rank == 0)
    note(
        "A script started this, so the launcher's ranks do not share its shards. To make them, put "
        "exec before it.");
  // Local ranks share what is read and fitted here, and are no more than the model leaves room for.
  Profile fitted;
  if (const size_t ranks = Team::ranks_for(cores, shards); ranks > 1) {
    const Dataset& data = dataset_for(settings, loader, folder,
                                      {0, share_of(shards, 0, ranks).count, shards}, fitted);
    identify(settings, data);
    fitted = data.profile;
    cores = jobs_in(arguments, world);
  }
  world.spread(cores, shards, [&](const Team& team) {
    for (const double start = now(); !train(settings, loader, folder, team, host, fitted);
         sleep_for(0.1))
      team.from_leader([&] { check_wait(folder, now() - start, host); });
  });
  return world.from_leader([&] { return print_outcome(folder); });
}

}  // namespace

Settings single_run_in(const Arguments& arguments) {
  Experiment experiment = experiment_in(arguments);
  const std::string origin = arguments.subject.empty() ? "--from" : arguments.subject;
  if (!experiment.sweeps.empty()) {
    refuse("{} sweeps over {}: use 'helmholtz study', or give --{}", origin,
           experiment.sweeps[0].name, experiment.sweeps[0].name);
  }
  if (!experiment.seeds.empty() && experiment.given.emplace("seed", experiment.seeds).second &&
      !to_number(experiment.seeds)) {
    refuse("{} has the seeds {}: use 'helmholtz study', or give --seed", origin, experiment.seeds);
  }
  const std::string folder = arguments.required("out");
  if (is_study(folder) || is_search(folder))
    refuse("{} holds a study or a search: choose another --out", folder);
  return settings_with(experiment, {});
}

Command train_command() {
  return {.name = "train",
          .usage = "train [EXPERIMENT] [OPTIONS] --out DIR",
          .purpose =
              "Trains one run, or goes on with it. Its shards spread over the local cores, or the "
              "ranks "
              "of mpirun or srun. "
              "EXPERIMENT is an .ini file or the name of a shipped one, and the command line "
              "overrides it.",
          .examples = {"train bars --out runs/bars", "train --data table.csv --out runs/table",
                       "train patches --data photographs --out runs/patches",
                       "train --from runs/table --rate 0.003 --out runs/further"},
          .flags = {{"out", "DIR", "The run's folder"}, jobs_flag()},
          .run = run_train,
          .takes_settings = true,
          .uses_ranks = true};
}

}  // namespace helmholtz
