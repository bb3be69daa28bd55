#include "study/study.h"

#include <cmath>

#include "core/limits.h"
#include "core/numbers.h"
#include "run/training.h"
#include "store/parent.h"

namespace helmholtz {
namespace {

// Runs for which this is equal give the same results: 'auto' may come to a value that is also
// swept, two files may hold the same rows, and a period or a limit may be too large ever to be
// reached.
Assignments effect_of(const RunIdentity& run, const Dataset& data) {
  Settings settings = run.settings;
  if (settings.edition == Edition::v0_2)
    return describe(settings);  // its study may have such twins
  ModelSettings& model = settings.model;
  LoopSettings& loop = settings.loop;
  if (loop.eval_every >= model.steps) loop.eval_every = 0;
  if (loop.eval_every == 0 || loop.patience >= (model.steps - 1) / loop.eval_every)
    loop.patience = 0;
  if (loop.eval_examples >= data.valid.count()) loop.eval_examples = 0;
  loop.average_every = std::min(loop.average_every, *model.steps);
  model.optimizer.rate.drop_phases_from(model.steps);
  settings.family->drop_unreached(settings);
  Assignments effect = describe(settings);
  for (const char* name : {"valid", "test", "drop-columns", "holdout"}) effect.erase(name);
  effect["data"] = fmt::format("{} {}", run.fingerprint, data.profile.training_rows);
  return effect;
}

// Refuses a new --snapshot-every for a study that has no step left to take.
void check_snapshots_can_come(const fs::path& folder, const Study& wanted) {
  const uint64_t period = wanted.variants[0].settings.loop.snapshot_every;
  if (period == 0 || read_study(folder).variants[0].settings.loop.snapshot_every == period) return;
  const std::vector<RunRecord> runs =
      survey_study(folder, wanted, Detail::state, read_records(folder)).runs;
  const auto has_none_to_come = [&](const RunRecord& run) {
    return has_ended(run.state) &&
           RunFile(run.file).identity().settings.loop.snapshot_every != period;
  };
  if (std::ranges::all_of(runs, has_none_to_come))
    refuse("--snapshot-every would have no effect: every run in {} has ended", folder.string());
}

bool is_whole(const fs::path& run_file) {
  try {
    RunFile(run_file).verify();
  } catch (const InputError&) {
    return false;
  }
  return true;
}

// Reads only the runs that study.h5 has no record of, and writes it if the plan is new or a run has
// ended or changed. The caller holds the lease, so that a job that looked earlier cannot write
// later.
Survey update_study_file(const fs::path& folder, Study study, bool is_new) {
  const KnownRuns known = read_records(folder);
  Survey found = survey_study(folder, std::move(study), Detail::results, known);
  size_t unchanged = 0;
  for (RunRecord& run : found.runs) {
    if (known.contains(run.stamp)) {
      ++unchanged;
    } else if (has_ended(run.state)) {
      is_new = true;
      if (!is_whole(run.file)) run.stamp = 0;  // since no job looks at a recorded run again
    }
  }
  if (is_new || known.empty() || unchanged < known.size())
    write_study(folder, found.study, found.runs);
  return found;
}

}  // namespace

const Dataset& planned_dataset(const Settings& settings, DataLoader& loader, const Team& world) {
  const size_t shards = settings.loop.shards;
  const Share share = share_of(shards, world.rank() % shards, std::min(shards, world.size()));
  return dataset_for(settings, loader, {}, {share.first, share.count, shards});
}

RunIdentity plan_run(const Settings& settings, DataLoader& loader, const Team& world) {
  return identify(settings, planned_dataset(settings, loader, world));
}

std::vector<uint64_t> seeds_in(const std::string& text) {
  std::vector<uint64_t> seeds = in_context("--seeds", [&] { return parse_ranges(text, kMaxRuns); });
  resolve({{"seed", std::to_string(seeds.back())}});
  return seeds;
}

Study plan_study(const Experiment& experiment, DataLoader& loader, const Team& world) {
  if (experiment.seeds.empty()) refuse("a study needs --seeds, such as --seeds 1-100");
  Study study;
  study.seeds = seeds_in(experiment.seeds);
  const std::vector<Variant> variants = expand(experiment);
  check_study_size(variants.size(), study.seeds.size());
  DistinctVariants distinct;
  for (const Variant& variant : variants) {
    const std::vector<uint64_t> seeds = seeds_with_parents(variant.settings, study.seeds);
    if (seeds.empty()) continue;
    const auto plan = [&] {
      Settings first = variant.settings;
      first.model.seed = seeds[0];
      const Dataset& data = planned_dataset(first, loader, world);
      RunIdentity run = identify(first, data);
      run.settings.model.seed = variant.settings.model.seed;
      run.settings.data.from = variant.settings.data.from;
      return std::pair(run, effect_of(run, data));
    };
    const auto [run, effect] =
        variants.size() == 1 ? plan() : in_context(label_of(variant.swept), plan);
    distinct.add(variant.swept, effect);
    study.variants.push_back(
        {variant, run.fingerprint, run.settings, folder_name(variant.swept), seeds});
  }
  if (study.variants.empty())
    refuse(
        "--from: {} has no finished run of these seeds and swept values. To change a setting that "
        "it swept, name one variant's folder",
        variants[0].settings.data.from);
  const uint64_t period = study.variants[0].settings.loop.snapshot_every;
  const uint64_t most_steps = std::ranges::max(study.variants, {}, &StudyVariant::steps).steps();
  if (period > most_steps && study.variants[0].settings.edition > Edition::v0_2)
    refuse("--snapshot-every would have no effect: there are only {} steps", most_steps);
  return study;
}

void register_study(const fs::path& folder, const Experiment& experiment, Study& wanted,
                    const StopRequest& stop) {
  const auto is_recorded = [&](const Study& merged) {
    if (!file_exists(study_file_in(folder))) return false;
    const Study old = read_study(folder);
    return std::ranges::equal(old.variants, merged.variants, {}, &StudyVariant::seeds,
                              &StudyVariant::seeds) &&
           std::ranges::equal(old.variants, merged.variants, {}, plan_of, plan_of);
  };
  if (is_recorded(merge_study(folder, experiment, wanted)))
    return check_snapshots_can_come(folder, wanted);
  make_folder(folder);
  Lease::hold(study_file_in(folder), stop, [&] {
    const Study merged = merge_study(folder, experiment, wanted);
    if (!is_recorded(merged)) update_study_file(folder, merged, true);
  });
}

Survey collect_study(const fs::path& folder, const StopRequest& stop) {
  Survey found;
  Lease::hold(study_file_in(folder), stop,
              [&] { found = update_study_file(folder, read_study(folder), false); });
  return for_readers(std::move(found));
}

std::vector<std::string> retire_variants(const fs::path& folder, const Assignments& values,
                                         bool retired) {
  std::vector<std::string> labels;
  Lease::hold(study_file_in(folder), never_stop, [&] {
    Study study = read_study(folder);
    labels.clear();
    for (StudyVariant& variant : study.variants) {
      if (!has_values(variant.settings, values)) continue;
      variant.retired = retired;
      labels.push_back(variant.label());
    }
    if (labels.empty())
      refuse("{} has no variant with {}: 'helmholtz status' lists them", folder.string(),
             label_of(values));
    if (std::ranges::all_of(study.variants, &StudyVariant::retired))
      refuse("that would leave {} no variant", folder.string());
    update_study_file(folder, std::move(study), true);
  });
  return labels;
}

std::vector<PlannedRun> runs_to_look_at(const fs::path& folder, const Study& study) {
  std::vector<PlannedRun> runs = runs_of(study);
  std::vector<std::string> plans(study.variants.size());
  std::ranges::transform(study.variants, plans.begin(), plan_of);
  size_t begun = 0;
  const auto drop_recorded = [&] {
    const KnownRuns known = read_records(folder);
    std::erase_if(runs, [&](const PlannedRun& run) {
      const fs::path own = run_folder(folder, study.variants[run.variant], run.seed);
      const uint64_t stamp = stamp_of(run_file_in(own), plans[run.variant]);
      if (stamp != 0 && !known.contains(stamp)) ++begun;
      return known.contains(stamp);
    });
  };
  drop_recorded();
  // Jobs that were stopped have recorded nothing. One catches up, and the others do not wait for
  // it.
  constexpr size_t kWorthRecording = 100;
  if (begun < kWorthRecording) return runs;
  try {
    if (const auto lease = Lease::claim(study_file_in(folder)))
      update_study_file(folder, read_study(folder), false);
  } catch (const LeaseLost&) {
    return runs;
  }
  drop_recorded();
  return runs;
}

std::vector<PlannedRun> runs_of(const Study& study) {
  std::vector<PlannedRun> runs;
  for (size_t v = 0; v < study.variants.size(); ++v) {
    if (study.variants[v].retired) continue;
    for (const uint64_t seed : study.variants[v].seeds) runs.push_back({v, seed});
  }
  std::ranges::stable_sort(runs, std::greater(), [&](const PlannedRun& run) {
    return study.variants[run.variant].settings.loop.shards;
  });
  return runs;
}

WorkList study_work(const fs::path& folder, const Study& study, const std::vector<PlannedRun>& runs,
                    DataLoader& loader) {
  WorkList list;
  for (const PlannedRun& run : runs)
    list.ranks.push_back(study.variants[run.variant].settings.loop.shards);
  list.seems_done = [&](size_t index) {
    const StudyVariant& variant = study.variants[runs[index].variant];
    const RunState state =
        survey_planned_run(folder, variant, runs[index].seed, Detail::state).state;
    return has_ended(state) || state == RunState::damaged;  // one team will mend it or say why not
  };
  list.number_of = [&](size_t index) {
    return runs[index].variant * study.seeds.size() + runs[index].seed - study.seeds[0];
  };
  list.attempt = [&](size_t index, const Team& team, const Host& host) {
    const StudyVariant& variant = study.variants[runs[index].variant];
    Settings settings = variant.settings;
    settings.model.seed = runs[index].seed;
    const fs::path own = run_folder(folder, variant, settings.model.seed);
    return train(settings, loader, own, team, host) != Status::stopped;
  };
  return list;
}

}  // namespace helmholtz
