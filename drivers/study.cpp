#include "study/study.h"

#include "analysis/summary_tables.h"
#include "drivers/console.h"
#include "drivers/training_commands.h"
#include "drivers/workers.h"

namespace helmholtz {
namespace {

// Only the leader looks, so that all ranks keep the same list.
void drop_ended(std::vector<PlannedRun>& runs, const WorkList& list, const Team& world) {
  const std::string done = world.from_leader([&] {
    std::string marks;
    for (size_t run = 0; run < runs.size(); ++run) marks += list.seems_done(run) ? 'y' : 'n';
    return marks;
  });
  std::vector<PlannedRun> left;
  for (size_t run = 0; run < runs.size(); ++run) {
    if (done[run] == 'n') left.push_back(runs[run]);
  }
  runs = std::move(left);
}

void print_results(const Survey& found) {
  print(fmt::format(
      "{}\n{}: {}\n",
      format_summary(summarise(found, choose_metric(found, ""), std::nullopt), Format::table),
      study_file_in(found.folder).string(), count_states(found.runs)));
}

int run_study(const Arguments& arguments, const Team& world) {
  DataLoader loader;
  Experiment experiment;
  Study study;
  size_t jobs = 1;
  world.together([&] {
    experiment = study_in(arguments);
    study = plan_study(experiment, loader, world);
    jobs = jobs_in(arguments, world);
  });
  const Host host = console_host(study.variants[0].settings.loop.max_time, "steps", world.leads());
  return complete_study(arguments.text("out"), experiment, study, loader, {world, jobs, host});
}

}  // namespace

int complete_study(const fs::path& folder, const Experiment& experiment, Study study,
                   DataLoader& loader, const Workforce& workforce) {
  const Team& world = workforce.world;
  const Host& host = workforce.host;
  const std::vector<std::string> folders = world.from_leader([&] {
    register_study(folder, experiment, study, host.stop);
    std::ranges::for_each(loader.take_accounts(), note);
    std::vector<std::string> names;
    for (const StudyVariant& variant : study.variants) names.push_back(variant.folder);
    return names;
  });
  loader.take_accounts();  // the leader has spoken for all
  for (size_t v = 0; v < study.variants.size(); ++v) study.variants[v].folder = folders[v];

  std::vector<PlannedRun> runs = world.from_leader([&] { return runs_to_look_at(folder, study); });
  Outcome outcome = Outcome::done;
  // Runs that another job holds are waited for, in case it dies. An array's tasks only give way.
  for (bool first = true; !runs.empty(); first = false) {
    const WorkList list = study_work(folder, study, runs, loader);
    outcome = share_out(list, world, workforce.cores, host);
    if (outcome != Outcome::done) break;
    drop_ended(runs, list, world);
    std::vector<fs::path> files(runs.size());
    std::ranges::transform(runs, files.begin(), [&](const PlannedRun& run) {
      return run_file_in(run_folder(folder, study.variants[run.variant], run.seed));
    });
    if (runs.empty() || may_give_way(files, world, host)) break;
    if (first && world.leads())
      note(fmt::format("Waiting for {} that another job holds", counted(runs.size(), "run")));
    sleep_for(0.5);
  }
  if (outcome == Outcome::stopped) return report_stop(world);
  world.from_leader([&] { print_results(collect_study(folder, host.stop)); });
  return exit_status_of(outcome);
}

Experiment study_in(const Arguments& arguments) {
  if (arguments.settings.contains("seed")) refuse("a study takes --seeds, not --seed");
  Experiment experiment = experiment_in(arguments);
  if (experiment.seeds.empty() && experiment.given.contains("seed"))
    experiment.seeds = experiment.given["seed"];
  experiment.given.erase("seed");
  if (is_search(arguments.required("out")))
    refuse("{} holds a search: choose another --out", arguments.text("out"));
  return experiment;
}

Command study_command() {
  return {
      .name = "study",
      .usage = "study [EXPERIMENT] [OPTIONS] --seeds 1-100 [--sweep NAME=A,B]... --out DIR",
      .purpose =
          "Trains every variant for every seed: on the ranks of mpirun or srun, or else on all "
          "local "
          "cores. Repeating it resumes; more seeds, variants or steps are added to what is there.",
      .examples = {"study bars --seeds 1-100 --out runs/bars",
                   "study --data table.csv --seeds 1-10 --sweep rate=0.001,0.003 --out runs/rates"},
      .flags = {{"out", "DIR", "The study's folder"},
                {"seeds", "LIST", "As in 1-100 or 3,5,10-12"},
                {"sweep", "NAME=A,B",
                 "Values of any setting; several sweeps give every combination", true},
                jobs_flag()},
      .run = run_study,
      .takes_settings = true,
      .uses_ranks = true};
}

}  // namespace helmholtz
