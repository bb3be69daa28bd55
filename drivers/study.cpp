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
  const size_t asked = combinations(experiment.sweeps).size() * study.seeds.size();
  if (const size_t planned = runs_of(study).size(); planned < asked && world.leads())
    note(fmt::format("Leaving out {} whose settings and seed have no finished run in --from",
                     counted(asked - planned, "run")));
  const Host host = console_host(study.variants[0].settings.loop.max_time, "steps", world.leads());
  return complete_study(arguments.text("out"), experiment, study, loader, {world, jobs, host});
}

int run_retire(const Arguments& arguments, const Team& /*world*/) {
  if (!file_exists(study_file_in(arguments.subject)))
    refuse("{} holds no study", arguments.subject);
  arguments.required("variant");
  Assignments values;
  for (const std::string& text : arguments.all("variant")) {
    const SweepAxis axis = in_context("--variant", [&] { return parse_sweep(text); });
    Experiment one{{{axis.name, axis.values[0]}}};
    anchor_sources(one, ".");
    if (axis.values.size() > 1 || !values.insert(*one.given.begin()).second)
      refuse("--variant takes one value for {}", axis.name);
  }
  const bool undoes = arguments.has("undo");
  for (const std::string& label : retire_variants(arguments.subject, values, !undoes))
    print(fmt::format("{} {}\n", undoes ? "Brought back" : "Retired", label));
  return kDone;
}

}  // namespace

int complete_study(const fs::path& folder, const Experiment& experiment, Study study,
                   DataLoader& loader, const Workforce& workforce) {
  const Team& world = workforce.world;
  const Host& host = workforce.host;
  // A retired variant is given no folder.
  const std::vector<std::string> folders = world.from_leader([&] {
    register_study(folder, experiment, study, host.stop);
    std::ranges::for_each(loader.take_accounts(), note);
    std::vector<std::string> names;
    for (const StudyVariant& variant : study.variants) {
      names.push_back(variant.retired ? "" : variant.folder);
      if (variant.retired) note(fmt::format("Passing over {}, which is retired", variant.label()));
    }
    return names;
  });
  loader.take_accounts();  // the leader has spoken for all
  for (size_t v = 0; v < study.variants.size(); ++v) study.variants[v].folder = folders[v];
  std::erase_if(study.variants, [](const StudyVariant& variant) { return variant.folder.empty(); });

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

Command retire_command() {
  return {
      .name = "retire",
      .usage = "retire DIR --variant NAME=VALUE... [--undo]",
      .purpose =
          "Sets variants of a study aside. Their files stay, but no job that starts later trains "
          "or evaluates them, and summaries and reports leave them out.",
      .examples = {"retire runs/rates --variant rate=0.1",
                   "retire runs/rates --variant rate=0.1 --variant algorithm=rws --undo"},
      .flags = {{"variant", "NAME=VALUE", "Takes the variants that have all these values", true},
                {"undo", "", "Brings them back"}},
      .run = run_retire,
      .needs = "a study"};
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
