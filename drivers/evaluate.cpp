#include "analysis/summary_tables.h"
#include "drivers/console.h"
#include "drivers/training_commands.h"
#include "drivers/workers.h"
#include "models/energy/likelihood.h"
#include "store/evaluation_file.h"
#include "study/study.h"

namespace helmholtz {
namespace {

void add_figures(Cells& cells, const Figures& figures) {
  for (const Figure& figure : figures) {
    const bool is_count = figure.name == "examples";
    cells.emplace_back(figure.key(), is_count ? Cell(uint64_t(figure.value)) : Cell(figure.value));
  }
}

Cells cells_of(const Measurement& measured) {
  const TrainedModel& model = measured.model;
  Cells cells{{"data", measured.split}, {"run_step", model.header.step}};
  add_figures(cells, measured.figures);
  if (find_figure(measured.figures, "log_likelihood") == nullptr) {
    cells.emplace_back("log_likelihood_nats", Cell());  // one sample gives only the bound
  } else if (model.is_energy()) {
    const bool annealed = find_figure(measured.figures, "effective_samples") != nullptr;
    cells.emplace_back(
        "likelihood_method",
        annealed ? fmt::format("annealed importance sampling, {} chains", measured.samples)
                 : "closed form");
    cells.emplace_back("likelihood_space", likelihood_space(model.settings().data));
  } else {
    cells.emplace_back("likelihood_method",
                       fmt::format("importance sampling, {} samples", measured.samples));
  }
  return cells;
}

int evaluate_files(const Arguments& arguments, const EvaluateOptions& options, const Team& world,
                   const Host& host) {
  const bool over_snapshots = arguments.has("snapshots");
  const std::vector<std::string> files = split(world.from_leader([&] {
    if (arguments.has("jobs"))
      refuse("--jobs applies only to a study; start ranks with mpirun for one run");
    const fs::path file = find_run_file(arguments.subject);
    if (!over_snapshots) return file.string();
    const std::vector<fs::path> snapshots = snapshots_in(folder_of_run(file));
    if (snapshots.empty())
      refuse("{} has no snapshots: train it with --snapshot-every", arguments.subject);
    return fmt::format(
        "{}", fmt::join(std::vector<std::string>(snapshots.begin(), snapshots.end()), "\n"));
  }),
                                               "\n");
  DataLoader loader;
  Table table;
  for (size_t f = 0; f < files.size(); ++f) {
    const auto measured = evaluate_run(files[f], options, over_snapshots, loader, world,
                                       among(host, f, files.size()));
    if (!measured) return report_stop(world);
    const Status status = measured->model.header.status;
    if (world.leads() && status != Status::finished &&
        measured->model.file.filename() == "run.h5") {
      note(fmt::format("This run has not finished: it is {}.", name_of(status)));
    }
    table.add_row(cells_of(*measured));
  }
  if (world.leads())
    print((over_snapshots ? format_table : format_record)(table, format_in(arguments)));
  return kDone;
}

// Returns how many finished runs still lack the result.
size_t print_study(const Arguments& arguments, const EvaluateOptions& options,
                   const fs::path& folder, DataLoader& loader) {
  const Survey found = collect_study(folder);
  Table table;
  std::map<size_t, std::string> names;
  size_t lacking = 0;
  for (const RunRecord& run : found.runs) {
    Cells cells{{"variant", label_of(found.study.variants[run.variant].swept)},
                {"seed", run.seed},
                {"state", std::string(name_of(run.state))}};
    if (run.state == RunState::finished && !names.contains(run.variant)) {
      names[run.variant] =
          evaluation_name(open_trained(run.file, options.parameters), options, loader);
    }
    if (run.state == RunState::finished && run.results.contains(names[run.variant])) {
      cells.emplace_back("evaluation", names[run.variant]);
      add_figures(cells, run.results.at(names[run.variant]));
    } else if (run.state == RunState::finished) {
      ++lacking;
    } else if (run.state == RunState::damaged) {
      note(run.remark);
    }
    table.add_row(cells);
  }
  if (format_in(arguments) != Format::table || lacking > 0 || names.empty()) {
    print(format_table(table, format_in(arguments)));
    return lacking;
  }
  const std::string source = names.begin()->second + '/';
  const bool likelihood = std::ranges::count(table.columns, "log_likelihood_nats") > 0;
  const Metric metric = choose_metric(found, likelihood ? source + "log_likelihood" : source);
  print(format_summary(summarise(found, metric, std::nullopt), Format::table));
  return 0;
}

int evaluate_study(const Arguments& arguments, const EvaluateOptions& options, const Team& world,
                   const Host& host) {
  DataLoader loader;
  std::vector<fs::path> files;
  fs::path folder;
  const std::string list = world.from_leader([&] {
    if (arguments.has("snapshots")) refuse("--snapshots takes one run, not a study");
    const Survey found = survey(arguments.subject, Detail::state);
    folder = found.folder;
    std::string lines;
    for (const RunRecord& run : found.runs) {
      if (run.state == RunState::finished) lines += (lines.empty() ? "" : "\n") + run.file.string();
    }
    if (lines.empty())
      refuse("{} has no finished run: {}", arguments.subject, count_states(found.runs));
    return lines;
  });
  for (const std::string& line : split(list, "\n")) files.emplace_back(line);
  size_t jobs = 1;
  world.together([&] {  // bad data is refused once, and workers share what is loaded
    jobs = jobs_in(arguments, world);
    evaluation_name(open_trained(files[0], options.parameters), options, loader);
  });
  const Outcome outcome =
      share_out(evaluation_work(files, options, world.size(), loader), world, jobs, host);
  if (outcome == Outcome::stopped) return report_stop(world);
  const std::string lacking = world.from_leader(
      [&] { return std::to_string(print_study(arguments, options, folder, loader)); });
  if (outcome != Outcome::done || lacking == "0" || in_job_array()) return exit_status_of(outcome);
  if (world.leads())
    note(fmt::format("Another job holds {} of the runs. Repeat the command to go on.", lacking));
  return kStopped;
}

int run_evaluate(const Arguments& arguments, const Team& world) {
  EvaluateOptions options;
  Host host;
  world.together([&] {
    options = evaluate_options_in(arguments);
    host = console_host(arguments.get("max-time", duration(), 0), "", world.leads());
  });
  return (is_study(arguments.subject) ? evaluate_study : evaluate_files)(arguments, options, world,
                                                                         host);
}

}  // namespace

EvaluateOptions evaluate_options_in(const Arguments& arguments) {
  format_in(arguments);
  return {arguments.text("data"),
          arguments.get("examples", count(1, UINT32_MAX), 0),
          arguments.get("samples", count(1, 1'000'000'000), 0),
          arguments.get("annealing-steps", count(1, 100'000'000), 0),
          arguments.has("exact"),
          parameters_in(arguments),
          arguments.get("checkpoint-every", duration(), -1)};
}

Command evaluate_command() {
  return {
      .name = "evaluate",
      .usage = "evaluate RUN|DIR [--data FILE] [--samples K]",
      .purpose =
          "Measures a run's free energy or loss, and its log-likelihood. For a study it stores "
          "each "
          "run's result for 'summary'. It uses all ranks, and resumes if it is stopped.",
      .examples = {"evaluate runs/table --data test.csv --samples 5000",
                   "evaluate runs/bars --snapshots --format csv"},
      .flags =
          {{"data", "SOURCE",
            "What to measure on [the run's test data, or else its validation split]"},
           {"samples", "K",
            "Importance samples per example [1000], or annealed chains [256]. 1 gives no "
            "likelihood"},
           {"examples", "N", "Takes only the first N"},
           {"exact", "",
            "Adds the exact likelihood, by enumeration. Layers of up to 10 units get it anyway"},
           {"annealing-steps", "N", "Temperatures on the way to the energy model [4000]"},
           {"snapshots", "", "Measures every snapshot of the run"},
           parameters_flag(),
           format_flag(),
           jobs_flag(),
           {"checkpoint-every", "TIME", "Wall time between saves of its progress [1m]"},
           {"max-time", "TIME", "Saves and leaves with status 75 after this wall time"}},
      .run = run_evaluate,
      .needs = "a run or a study",
      .uses_ranks = true};
}

}  // namespace helmholtz
