#include "cluster/sbatch.h"
#include "core/numbers.h"
#include "drivers/console.h"
#include "drivers/processes.h"
#include "drivers/training_commands.h"
#include "formats/checksum.h"
#include "run/run_folder.h"
#include "run/training.h"
#include "study/study.h"

namespace helmholtz {
namespace {

constexpr size_t kUsualArraySize = 32;

// What a job has to do, with nothing left that could change while it waits.
struct Submission {
  fs::path folder;
  std::vector<std::string> words;  // one line of the script each
  size_t tasks = 1;
  size_t runs = 1;
  std::function<void()> record = [] {};
};

void add_option(Submission& submission, const std::string& name, const std::string& value) {
  submission.words.push_back(value.empty() ? "--" + name
                                           : shell_quoted(fmt::format("--{}={}", name, value)));
}

Submission with_settings(const Arguments& arguments, const Experiment& frozen) {
  Submission submission{fs::absolute(arguments.text("out"))};
  add_option(submission, "out", submission.folder);
  for (const Option& option : all_options()) {
    if (frozen.given.contains(option.name))
      add_option(submission, option.name, frozen.given.at(option.name));
  }
  if (!frozen.seeds.empty()) add_option(submission, "seeds", frozen.seeds);
  for (const SweepAxis& axis : frozen.sweeps) {
    add_option(submission, "sweep", fmt::format("{}={}", axis.name, fmt::join(axis.values, ",")));
  }
  return submission;
}

Submission plan_train(const Arguments& arguments) {
  const Settings settings = single_run_in(arguments);
  DataLoader loader;
  const RunIdentity identity =
      identify(settings, dataset_for(settings, loader, {}, {0, 1, settings.loop.shards}));
  Submission submission = with_settings(arguments, {.given = describe(settings)});
  already_ended(submission.folder, identity);
  check_snapshots_can_come(submission.folder, identity);
  submission.tasks = settings.loop.shards;
  return submission;
}

Submission plan_study(const Arguments& arguments) {
  const Experiment experiment = study_in(arguments);
  DataLoader loader;
  Study study = plan_study(experiment, loader, Team());
  Experiment frozen = freeze(experiment);
  frozen.given.erase("seed");
  Submission submission = with_settings(arguments, frozen);
  merge_study(submission.folder, experiment, study);
  submission.runs = runs_of(study).size();
  submission.tasks = study.variants[runs_of(study).back().variant].settings.loop.shards;
  submission.record = [=, folder = submission.folder]() mutable {
    register_study(folder, experiment, study, never_stop);
  };
  return submission;
}

// What is not given is left out of the script, since the search may choose it.
Submission plan_tune(const Arguments& arguments) {
  const SearchRequest request = search_in(arguments);
  DataLoader loader;
  const Search search = plan_search(arguments.text("out"), request, loader, Team());
  Submission submission = with_settings(arguments, {search.given, {}, format_ranges(search.seeds)});
  for (const SearchAxis& axis : request.axes) add_option(submission, "search", axis.text());
  add_option(submission, "trials", std::to_string(search.trials));
  submission.runs = std::max(search.seeds.size(), divide_up(search.trials, kGroupSize));
  submission.tasks = fewest_shards_of(search);
  submission.record = [=, folder = submission.folder] {
    register_search(folder, search, never_stop);
  };
  return submission;
}

Submission plan_evaluate(const Arguments& arguments) {
  const EvaluateOptions options = evaluate_options_in(arguments);
  const Survey found = survey(arguments.subject, Detail::state);
  const auto ready = std::ranges::find(found.runs, RunState::finished, &RunRecord::state);
  DataLoader loader;
  if (ready != found.runs.end())
    evaluation_key(open_trained(ready->file, options.parameters), options, loader);
  Submission submission{fs::absolute(found.folder),
                        {shell_quoted(fs::absolute(arguments.subject))},
                        1,
                        found.runs.size()};
  for (const Flag& flag : evaluate_command().flags) {
    if (!arguments.has(flag.name)) continue;
    const std::string value = arguments.text(flag.name);
    add_option(submission, flag.name, flag.name == "data" ? anchor_source(value, ".") : value);
  }
  return submission;
}

JobRequest request_in(const Command& wrapped, const Arguments& arguments,
                      const Submission& submission) {
  JobRequest request{.name = "helmholtz-" + wrapped.name,
                     .logs = submission.folder / "slurm",
                     .partition = arguments.text("partition"),
                     .account = arguments.text("account")};
  if (arguments.has("time"))
    request.minutes = in_context("--time", [&] { return minutes_in(arguments.text("time")); });
  if (arguments.has("tasks")) request.tasks = arguments.get("tasks", count(1, 1'000'000), 1);
  if (arguments.has("array")) request.array = array_of(arguments.get("array", count(1, 1000), 1));
  add_sbatch_flags(request, arguments.all("sbatch"));

  if (!request.array)
    request.array = array_of(request.tasks ? 1 : std::min(submission.runs, kUsualArraySize));
  if (!request.tasks) request.tasks = submission.tasks > 1 ? within_cluster(submission.tasks) : 1;
  if (!request.array->empty() && submission.runs == 1)
    refuse("--array: there is only one run to share out");
  if (wrapped.name == "train" && *request.tasks > submission.tasks)
    refuse("--tasks: more ranks than the {}; raise --shards", counted(submission.tasks, "shard"));
  return request;
}

// sbatch reads quotes and backslashes in a directive much as a shell does, but expands nothing.
std::string directive(const std::string& flag) {
  if (flag.find_first_of("\r\n") != std::string::npos)
    refuse("'{}' has a line break in it", excerpt(flag));
  if (shell_quoted(flag) == flag) return fmt::format("#SBATCH {}\n", flag);
  const size_t name = flag.starts_with("--") ? flag.find('=') + 1 : 2;
  const std::string value = replace_all(replace_all(flag.substr(name), "\\", "\\\\"), "\"", "\\\"");
  return fmt::format("#SBATCH {}\"{}\"\n", flag.substr(0, name), value);
}

std::string script_for(const Command& wrapped, const Arguments& arguments, Submission submission,
                       const std::vector<std::string>& sbatch_flags) {
  std::string script = "#!/bin/sh\n";
  for (const std::string& flag : sbatch_flags) script += directive(flag);
  for (const Flag& flag : job_command(nullptr).flags) {
    if (arguments.has(flag.name)) add_option(submission, flag.name, arguments.text(flag.name));
  }
  return fmt::format("{}\nexec {} job {} \\\n  {}\n", script,
                     shell_quoted(fs::read_symlink("/proc/self/exe")), wrapped.name,
                     fmt::join(submission.words, " \\\n  "));
}

// The file and those of its folders that are not there yet, innermost first.
std::vector<fs::path> missing_parts_of(fs::path path) {
  std::vector<fs::path> missing;
  for (; path.has_relative_path() && !file_exists(path); path = path.parent_path())
    missing.push_back(path);
  return missing;
}

int run_submit(const Command& wrapped, const Arguments& arguments) {
  if (arguments.has("jobs")) refuse("--jobs would have no effect in a job: use --tasks or --array");
  arguments.get("max-requeues", count(0, 10'000), 0);
  const Submission submission = wrapped.name == "train"   ? plan_train(arguments)
                                : wrapped.name == "study" ? plan_study(arguments)
                                : wrapped.name == "tune"  ? plan_tune(arguments)
                                                          : plan_evaluate(arguments);
  const JobRequest request = request_in(wrapped, arguments, submission);
  const std::vector<std::string> flags = sbatch_flags(request);
  const std::string script = script_for(wrapped, arguments, submission, flags);
  if (arguments.has("dry-run")) {
    print(script);
    return kDone;
  }
  if (!is_installed("sbatch")) refuse("there is no sbatch here; --dry-run prints the script");
  const fs::path path =
      request.logs / fmt::format("{}-{:08x}.sbatch", wrapped.name, checksum(script));
  const std::vector<fs::path> made = missing_parts_of(path);
  make_folder(request.logs);
  replace_file_with(path, script);
  const Reply reply = submit_script(path, flags);
  if (reply.status != 0) {
    std::error_code in_use;
    for (const fs::path& part : made) fs::remove(part, in_use);
    refuse("sbatch refused the job: {}", replace_all(std::string(trim(reply.errors)), "\n", "; "));
  }
  if (!reply.errors.empty()) note(trim(reply.errors));
  print(reply.output);
  submission.record();
  note(fmt::format("Follow it with: helmholtz status {}", shell_quoted(submission.folder)));
  return kDone;
}

}  // namespace

Command submit_command(const Command* wrapped) {
  Command command = job_command(wrapped);
  command.name = "submit";
  command.usage = "submit train|study|tune|evaluate ... [--time T] [--tasks N] [--array N]";
  command.purpose =
      "Runs a command as a SLURM job that saves before its time limit and requeues itself. The "
      "settings are checked now, and written into the script.";
  command.examples = {
      "submit study bars --seeds 1-200 --time 4h --array 50 --out runs/bars",
      "submit train --data table.csv --shards 8 --partition short --out runs/table -- --mem=4G"};
  command.flags.insert(
      command.flags.end(),
      {{"time", "TIME", "The job's time limit, after which it goes on as a new one"},
       {"partition", "NAME", "As for sbatch"},
       {"account", "NAME", "As for sbatch"},
       {"tasks", "N", "Ranks in the job, or in each task of an array [the shards of one run]"},
       {"array", "N", "Tasks that share out a study's runs [without --tasks, one a run, up to 32]"},
       {"sbatch", "FLAG", "Any other flag of sbatch; so is every word after --", true},
       {"dry-run", "", "Prints the script, and neither submits nor writes anything"}});
  command.run = [wrapped](const Arguments& arguments, const Team& /*world*/) {
    return run_submit(*wrapped, arguments);
  };
  return command;
}

}  // namespace helmholtz
