#include "store/survey.h"

#include <fmt/ranges.h>

#include <array>

#include "data/data_loader.h"
#include "experiment/options.h"
#include "store/evaluation_file.h"

namespace helmholtz {
namespace {

fs::path folder_of_study(const fs::path& path) {
  return is_folder(path) ? path : fs::absolute(path).parent_path();
}

RunState state_of(const RunHeader& header, uint64_t planned_steps) {
  if (header.status == Status::diverged) return RunState::diverged;
  if (header.status == Status::running) return RunState::killed;
  const bool complete = header.status == Status::finished && header.steps >= planned_steps;
  return complete ? RunState::finished : RunState::stopped;
}

void read_results(const RunFile& file, const RunIdentity& identity, RunRecord& run) {
  const std::string effort = std::to_string(criterion_of(identity.settings).samples);
  for (const auto& [split, figures] : file.results())
    run.results[split] = {figures, basis_of_split(identity, role_named(split), effort)};
  const auto checksum_for = [&](Parameters which) { return file.checksum(which); };
  for (const auto& [name, stored] :
       current_evaluations(folder_of_run(run.file), checksum_for, identity))
    run.results[name] = {stored.figures, stored.basis};
}

std::string remark_on(const RunHeader& header) {
  std::vector<std::string> parts;
  if (const std::string reason = header.logbook.last_reason(); !reason.empty()) {
    if (header.status == Status::stopped) parts.push_back("stopped: " + reason);
    if (header.status == Status::diverged)
      parts.push_back(fmt::format("{} at step {}", reason, header.step));
  }
  if (header.platforms.size() > 1) parts.emplace_back("resumed on another processor or build");
  if (header.platforms.back().find(" and ") != std::string::npos)
    parts.emplace_back("its ranks had different processors or builds");
  return fmt::format("{}", fmt::join(parts, "; "));
}

// `variant` is null for a run that is not part of a study.
void read_saved(RunRecord& run, const StudyVariant* variant, Detail detail) {
  const RunFile file(run.file);
  const RunHeader header = file.header();
  run.state = state_of(header, run.progress.total);
  run.progress = {header.step, std::max(header.steps, run.progress.total), 0, header.latest};
  run.cpu_seconds = header.logbook.cpu_seconds;
  run.wall_seconds = header.logbook.wall_seconds;
  run.remark = remark_on(header);
  if (detail == Detail::state && !header.ran_out_of_patience()) return;
  const RunIdentity& identity = file.identity();
  if (variant != nullptr) {
    if (const auto found = departures(identity, *variant, run.seed); !found.empty()) {
      run.state = RunState::foreign;
      run.remark =
          fmt::format("{} holds other work: {}", run.file.string(), fmt::join(found, "; "));
      return;
    }
  }
  if (header.ran_out_of_patience()) {
    if (variant != nullptr && is_more_patient(identity.settings.loop, variant->settings.loop))
      run.state = RunState::stopped;
    run.remark = fmt::format("ended by --patience {}{}{}", identity.settings.loop.patience,
                             run.remark.empty() ? "" : "; ", run.remark);
  }
  if (detail >= Detail::history) run.history = file.history();
  if (detail >= Detail::results && run.state == RunState::finished)
    read_results(file, identity, run);
}

// Variants can be extended one by one, and are then no longer compared on equal terms.
void name_unequal_lengths(std::vector<StudyVariant>& variants) {
  const auto name_if_unequal = [&](const std::string& option, const auto& length_of) {
    const auto differs = [&](const StudyVariant& variant) {
      return length_of(variant.settings) != length_of(variants[0].settings);
    };
    if (variants[0].swept.contains(option) || std::ranges::none_of(variants, differs)) return;
    for (StudyVariant& variant : variants)
      variant.name = fmt::format("{} {}={}", variant.label(), option,
                                 find_option(option).value.write(variant.resolved));
  };
  name_if_unequal("steps", [](const Settings& settings) { return settings.model.steps; });
  name_if_unequal("patience", [](const Settings& settings) { return settings.loop.patience; });
}

}  // namespace

RunRecord survey_run(RunRecord run, const StudyVariant* variant, Detail detail) {
  // The lease comes first: a run that ends between the two looks must not seem to have been killed.
  const std::optional<Holder> holder = find_holder(run.file);
  try {
    if (file_exists(run.file)) read_saved(run, variant, detail);
  } catch (const InputError& error) {
    run.state = RunState::damaged;
    run.remark = error.what();
    run.results.clear();
  }
  if (holder && holder->alive &&
      !(has_ended(run.state) && holder->progress.total <= run.progress.total)) {
    run.state = RunState::running;
    run.results.clear();
    if (run.remark.starts_with("stopped: ")) run.remark.clear();
    run.remark = holder->who + (run.remark.empty() ? "" : "; " + run.remark);
    // A checkpoint can be newer than the last heartbeat.
    const uint64_t done = std::max(run.progress.done, holder->progress.done);
    if (holder->progress.total > 0) run.progress = holder->progress;
    run.progress.done = done;
  } else if (holder && run.state <= RunState::killed) {
    run.state = RunState::killed;
    run.remark = "it was " + holder->who;
  }
  return run;
}

std::span<const RunRecord> Survey::runs_of(size_t variant) const {
  return {std::ranges::lower_bound(runs, variant, {}, &RunRecord::variant),
          std::ranges::upper_bound(runs, variant, {}, &RunRecord::variant)};
}

std::string_view name_of(RunState state) {
  constexpr std::array<std::string_view, 8> kNames{"waiting",  "running",  "stopped", "killed",
                                                   "finished", "diverged", "damaged", "foreign"};
  return kNames.at(size_t(state));
}

bool is_study(const fs::path& path) {
  return path.filename() == "study.h5" || file_exists(study_file_in(path));
}

std::vector<fs::path> folders_in(const fs::path& folder) {
  std::vector<fs::path> found = entries_of(folder);
  std::erase_if(found, [](const fs::path& entry) {
    return entry.filename().string().starts_with('.') || !is_folder(entry);
  });
  return found;
}

fs::path find_run_file(const fs::path& run) {
  if (!file_exists(run)) refuse("{} does not exist", run.string());
  if (is_study(run)) {
    const fs::path folder = folder_of_study(run);
    const Study study = read_study(folder);
    refuse("{} is a study: name one of its runs, such as {}", run.string(),
           run_folder(folder, study.variants[0], study.variants[0].seeds[0]).string());
  }
  if (is_search(run))
    refuse("{} is a search: its winner's runs are in {}", run.string(),
           winner_folder_in(run).string());
  if (!is_folder(run)) return run;
  if (!file_exists(run_file_in(run))) refuse("{} holds no run.h5 or study.h5", run.string());
  return run_file_in(run);
}

fs::path folder_of_run(const fs::path& run_file) {
  const fs::path folder = fs::absolute(run_file).parent_path();
  return folder.filename() == "snapshots" && run_file.filename() != "run.h5" ? folder.parent_path()
                                                                             : folder;
}

std::vector<std::string> departures(const RunIdentity& run, const StudyVariant& variant,
                                    uint64_t seed) {
  Settings planned = variant.resolved;
  planned.model.seed = seed;
  std::vector<std::string> found = differences(run.settings, planned, false);
  std::ranges::copy(data_differences(run.fingerprint, variant.fingerprint),
                    std::back_inserter(found));
  if (run.settings.model.steps > variant.steps())
    found.push_back(
        fmt::format("--steps was {} and is now {}", *run.settings.model.steps, variant.steps()));
  return found;
}

RunRecord survey_planned_run(const fs::path& folder, const StudyVariant& variant, uint64_t seed,
                             Detail detail) {
  return survey_run({.seed = seed,
                     .file = run_file_in(run_folder(folder, variant, seed)),
                     .progress = {.total = variant.steps()}},
                    &variant, detail);
}

Survey survey_study(const fs::path& folder, Study study, Detail detail, const KnownRuns& known) {
  Survey result{folder, true, std::move(study), {}};
  refresh_folder(folder);
  for (size_t v = 0; v < result.study.variants.size(); ++v) {
    const StudyVariant& variant = result.study.variants[v];
    const std::string plan = plan_of(variant);
    refresh_folder(folder / variant.folder);
    for (const uint64_t seed : variant.seeds) {
      const fs::path file = run_file_in(run_folder(folder, variant, seed));
      const uint64_t stamp =
          stamp_of(file, plan);  // first, so that it is never newer than what is read
      const auto found = known.find(stamp);
      RunRecord& run = result.runs.emplace_back(
          found != known.end() ? found->second : survey_planned_run(folder, variant, seed, detail));
      std::tie(run.variant, run.seed, run.file) = std::tie(v, seed, file);
      run.stamp = has_ended(run.state) ? stamp : 0;
    }
  }
  return result;
}

Survey for_readers(Survey found) {
  Survey shown{found.folder, found.is_study};
  std::vector<size_t> places;
  for (StudyVariant& variant : found.study.variants) {
    places.push_back(variant.retired ? SIZE_MAX : shown.study.variants.size());
    if (variant.retired) {
      shown.retired.push_back(variant.label());
      continue;
    }
    add_seeds(shown.study.seeds, variant.seeds);
    shown.study.variants.push_back(std::move(variant));
  }
  for (RunRecord& run : found.runs) {
    run.variant = places[run.variant];
    if (run.variant != SIZE_MAX) shown.runs.push_back(std::move(run));
  }
  name_unequal_lengths(shown.study.variants);
  return shown;
}

Survey survey(const fs::path& path, Detail detail) {
  if (is_search(path)) {
    if (!is_study(winner_folder_in(path)))
      refuse("{} has no winner yet: 'status' and 'report' show its trials", path.string());
    return survey(winner_folder_in(path), detail);
  }
  if (is_study(path)) {
    const fs::path folder = folder_of_study(path);
    return for_readers(
        survey_study(folder, read_study(folder), detail,
                     detail == Detail::history ? KnownRuns() : read_records(folder)));
  }
  if (!file_exists(run_file_in(path)) && find_holder(run_file_in(path))) {
    if (detail > Detail::state) refuse("{} has no checkpoint yet", path.string());
    return {path,
            false,
            {{StudyVariant{}}, {}},
            {survey_run({.file = run_file_in(path)}, nullptr, detail)}};
  }
  const fs::path file = find_run_file(path);
  const RunIdentity identity = RunFile(file).identity();
  const ModelSettings& model = identity.settings.model;
  const StudyVariant variant{
      {{}, identity.settings}, identity.fingerprint, identity.settings, "", {model.seed}};
  Survey result{folder_of_run(file),
                false,
                {{variant}, {model.seed}},
                {survey_run({.seed = model.seed, .file = file}, nullptr, detail)}};
  if (result.runs[0].state == RunState::damaged) refuse("{}", result.runs[0].remark);
  return result;
}

std::string count_states(std::span<const RunRecord> runs) {
  std::map<RunState, size_t> counts;
  for (const RunRecord& run : runs) ++counts[run.state];
  std::string text;
  for (const auto& [state, count] : counts) {
    text += fmt::format("{}{} {}", text.empty() ? "" : ", ", count, name_of(state));
  }
  return text;
}

}  // namespace helmholtz
