#include "analysis/summary_tables.h"
#include "drivers/console.h"
#include "drivers/training_commands.h"
#include "drivers/workers.h"
#include "store/ensembles.h"
#include "store/evaluation_file.h"
#include "study/study.h"

namespace helmholtz {
namespace {

void add_figures(Cells& cells, const Figures& figures) {
  for (const Figure& figure : figures) {
    const bool is_count = figure.name == "examples" || figure.name == "members";
    cells.emplace_back(figure.key(), is_count ? Cell(uint64_t(figure.value)) : Cell(figure.value));
  }
}

bool has_not_converged(const Figures& figures) {
  const Figure* converged = find_figure(figures, "converged");
  return converged != nullptr && converged->value == 0;
}

void note_unconverged(const std::string& whose) {
  note(
      fmt::format("Annealing did not converge for {}, so there are only the ends of an interval, "
                  "and no likelihood. More --annealing-steps or --samples may settle it.",
                  whose));
}

Cells cells_of(const Measurement& measured) {
  const TrainedModel& model = measured.model;
  Cells cells{{"data", measured.split}, {"run_step", model.header.step}};
  add_figures(cells, measured.figures);
  if (find_figure(measured.figures, "log_likelihood") == nullptr) {
    cells.emplace_back("log_likelihood_nats", Cell());  // one sample gives only the bound
  } else {
    cells.insert(cells.end(), measured.remarks.begin(), measured.remarks.end());
  }
  return cells;
}

int evaluate_files(const Arguments& arguments, const EvaluateOptions& options, const Team& world,
                   const Host& host) {
  const bool over_snapshots = arguments.has("snapshots");
  const std::vector<std::string> files = world.from_leader([&]() -> std::vector<std::string> {
    const fs::path file = find_run_file(arguments.subject);
    if (!over_snapshots) return {file};
    const std::vector<fs::path> snapshots = snapshots_in(folder_of_run(file));
    if (snapshots.empty())
      refuse("{} has no snapshots: train it with --snapshot-every", arguments.subject);
    return {snapshots.begin(), snapshots.end()};
  });
  DataLoader loader;
  size_t cores = 1;
  world.together([&] { cores = jobs_in(arguments, world); });
  Table table;
  for (size_t f = 0; f < files.size(); ++f) {
    const auto measured = evaluate_run(files[f], options, over_snapshots, loader, world,
                                       among(host, f, files.size()), cores);
    if (!measured) return report_stop(world);
    const Status status = measured->model.header.status;
    if (world.leads() && status != Status::finished &&
        measured->model.file.filename() == "run.h5") {
      note(fmt::format("This run has not finished: it is {}.", name_of(status)));
    }
    if (world.leads() && has_not_converged(measured->figures)) note_unconverged(files[f]);
    table.add_row(cells_of(*measured));
  }
  if (world.leads())
    print((over_snapshots ? format_table : format_record)(table, format_in(arguments)));
  return kDone;
}

// A study's runs, with the result that is asked for where they have it.
struct StudyResults {
  Survey found;
  std::map<size_t, EvaluationKey> keys;  // by variant

  StudyResults(Survey survey, const EvaluateOptions& options, DataLoader& loader)
      : found(std::move(survey)) {
    for (const RunRecord& run : found.runs) {
      if (run.state == RunState::finished && !keys.contains(run.variant))
        keys[run.variant] =
            evaluation_key(open_trained(run.file, options.parameters), options, loader);
    }
  }

  const Figures* figures_of(const RunRecord& run) const {
    if (run.state != RunState::finished) return nullptr;
    const EvaluationKey& key = keys.at(run.variant);
    const auto stored = run.results.find(key.name);
    return stored != run.results.end() && stored->second.basis == key.basis
               ? &stored->second.figures
               : nullptr;
  }

  std::vector<fs::path> missing_evaluations() const {
    std::vector<fs::path> files;
    for (const RunRecord& run : found.runs) {
      if (lacks_figures(run))
        files.push_back(evaluation_file_in(run.file.parent_path(), keys.at(run.variant).name));
    }
    return files;
  }

  std::vector<std::string> files_to_evaluate() const {
    std::vector<std::string> files;
    for (const RunRecord& run : found.runs) {
      if (lacks_figures(run)) files.push_back(run.file);
    }
    return files;
  }

  bool lacks_figures(const RunRecord& run) const {
    return run.state == RunState::finished && figures_of(run) == nullptr;
  }
};

void print_study(const StudyResults& results, Format format) {
  const Survey& found = results.found;
  Table table;
  size_t unconverged = 0;
  size_t evaluated = 0;
  for (const RunRecord& run : found.runs) {
    Cells cells{{"variant", found.study.variants[run.variant].label()},
                {"seed", run.seed},
                {"state", std::string(name_of(run.state))}};
    if (const Figures* figures = results.figures_of(run)) {
      cells.emplace_back("evaluation", results.keys.at(run.variant).name);
      add_figures(cells, *figures);
      unconverged += size_t{has_not_converged(*figures)};
      ++evaluated;
    }
    if (run.state >= RunState::damaged) note(run.remark);
    table.add_row(cells);
  }
  if (unconverged > 0) note_unconverged(counted(unconverged, "run"));
  if (format != Format::table || !results.files_to_evaluate().empty() || unconverged == evaluated)
    return print(format_table(table, format));
  const std::string source = results.keys.begin()->second.name + '/';
  const bool likelihood = std::ranges::count(table.columns, "log_likelihood_nats") > 0;
  const Metric metric = choose_metric(found, likelihood ? source + "log_likelihood" : source);
  print(format_summary(summarise(found, metric, std::nullopt), Format::table));
}

// Done only if every run was evaluated, or has diverged and never can be.
int status_of(const Survey& found) {
  const auto any = [&](const auto& holds) {
    return std::ranges::any_of(found.runs, holds, &RunRecord::state);
  };
  if (any([](RunState state) { return state >= RunState::damaged; })) return kRefused;
  if (!any([](RunState state) { return !has_ended(state); })) return kDone;
  note(fmt::format(
      "Only finished runs were evaluated: {}. Repeat the command when the others have ended.",
      count_states(found.runs)));
  return kStopped;
}

int evaluate_study(const Arguments& arguments, const EvaluateOptions& options, const Team& world,
                   const Host& host) {
  DataLoader loader;
  size_t jobs = 1;
  world.together([&] {
    if (arguments.has("snapshots")) refuse("--snapshots takes one run, not a study");
    jobs = jobs_in(arguments, world);
  });
  // Bad data is refused once, here, and local workers share what is loaded.
  fs::path folder;
  std::vector<fs::path> awaited;  // known to the leader
  const auto find_work = [&] {
    const StudyResults results(survey(arguments.subject, Detail::results), options, loader);
    if (results.keys.empty())
      refuse("{} has no finished run: {}", arguments.subject, count_states(results.found.runs));
    folder = results.found.folder;
    std::ranges::for_each(loader.take_accounts(), note);
    awaited = results.missing_evaluations();
    return results.files_to_evaluate();
  };
  // Runs that another job holds are waited for, in case it dies. An array's tasks only give way.
  Outcome outcome = Outcome::done;
  for (size_t pass = 0; outcome == Outcome::done; ++pass) {
    const std::vector<std::string> names = world.from_leader(find_work);
    if (names.empty() || (pass > 0 && may_give_way(awaited, world, host))) break;
    if (pass == 1 && world.leads())
      note(fmt::format("Waiting for {} that another job holds", counted(names.size(), "run")));
    if (pass > 0) sleep_for(0.5);
    const std::vector<fs::path> files(names.begin(), names.end());
    outcome = share_out(evaluation_work(files, options, std::max(world.size(), jobs), loader),
                        world, jobs, host);
  }
  if (outcome == Outcome::stopped) return report_stop(world);
  return world.from_leader([&] {
    const StudyResults results(collect_study(folder, host.stop), options, loader);
    print_study(results, format_in(arguments));
    return outcome == Outcome::done ? status_of(results.found) : exit_status_of(outcome);
  });
}

bool has_many_runs(const fs::path& subject) { return is_study(subject) || is_search(subject); }

int evaluate_ensembles(const Arguments& arguments, const EvaluateOptions& options,
                       const Team& world, const Host& host) {
  Survey found;  // known to the leader
  size_t cores = 1;
  world.together([&] { cores = jobs_in(arguments, world); });
  const size_t variants = world.from_leader([&] {
    if (!has_many_runs(arguments.subject))
      refuse("--ensemble mixes the seeds of a study, and {} is none", arguments.subject);
    found = survey(arguments.subject, Detail::identity);
    if (std::ranges::count(found.runs, RunState::finished, &RunRecord::state) == 0)
      refuse("{} has no finished run: {}", arguments.subject, count_states(found.runs));
    return found.study.variants.size();
  });
  DataLoader loader;
  Table table;
  for (size_t v = 0; v < variants; ++v) {
    const std::vector<std::string> names = world.from_leader([&] {
      const std::vector<fs::path> members = members_of(found, v);
      return std::vector<std::string>(members.begin(), members.end());
    });
    if (names.empty()) continue;
    const auto measured = evaluate_ensemble({names.begin(), names.end()}, options, loader, world,
                                            among(host, v, variants), cores);
    if (!measured) return report_stop(world);
    if (!world.leads()) continue;
    Cells cells{{"variant", found.study.variants[v].label()}, {"data", measured->split}};
    add_figures(cells, measured->figures);
    table.add_row(cells);
  }
  return world.from_leader([&] {
    if (!table.rows.empty())
      print((variants == 1 ? format_record : format_table)(table, format_in(arguments)));
    return status_of(found);
  });
}

int run_evaluate(const Arguments& arguments, const Team& world) {
  EvaluateOptions options;
  Host host;
  world.together([&] {
    options = evaluate_options_in(arguments);
    host = console_host(arguments.get("max-time", duration(), 0), "", world.leads());
  });
  if (arguments.has("ensemble")) return evaluate_ensembles(arguments, options, world, host);
  return (has_many_runs(arguments.subject) ? evaluate_study : evaluate_files)(arguments, options,
                                                                              world, host);
}

}  // namespace

EvaluateOptions evaluate_options_in(const Arguments& arguments) {
  format_in(arguments);
  for (const char* flag : {"snapshots", "exact", "annealing-steps"}) {
    if (arguments.has("ensemble") && arguments.has(flag))
      refuse("--{} does not go with --ensemble", flag);
  }
  return {later_source_in(arguments),
          arguments.get("examples", count(1, UINT32_MAX), 0),
          {0, arguments.get("samples", or_auto(count(1, 1'000'000'000)), {}),
           arguments.has("exact"), arguments.get("annealing-steps", count(1, 100'000'000), 0)},
          parameters_in(arguments),
          arguments.get("checkpoint-every", or_auto(duration()), {})};
}

Command evaluate_command() {
  return {
      .name = "evaluate",
      .usage = "evaluate RUN|DIR [--data FILE] [--samples K]",
      .purpose =
          "Measures a run's free energy or loss, and its log-likelihood. For a study it stores "
          "each "
          "run's result for 'summary'. It uses all cores or ranks, and resumes if it is stopped.",
      .examples = {"evaluate runs/table --data test.csv --samples 5000",
                   "evaluate runs/bars --snapshots --format csv"},
      .flags =
          {{"data", "SOURCE",
            "What to measure on [the run's test data, or else its validation split]"},
           header_flag(),
           index_flag(),
           {"samples", "K",
            "Plain importance sampling with K samples per example [annealing, with as much effort "
            "as each needs]. For the energy model, its annealed chains [256]. 1 gives no "
            "likelihood"},
           {"ensemble", "", "Measures the equal mixture of each variant's seeds"},
           {"examples", "N", "Takes only the first N"},
           {"exact", "",
            "Adds the exact likelihood, by enumeration. Layers of up to 10 units get it anyway"},
           {"annealing-steps", "N",
            "Temperatures on the way to the energy model [1000, and four times as many until both "
            "directions agree, up to 16000]"},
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
