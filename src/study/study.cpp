#include "study/study.h"

#include <cmath>

#include "core/limits.h"
#include "core/numbers.h"
#include "run/training.h"

namespace helmholtz {
namespace {

std::unique_ptr<Lease> wait_for_study_file(const fs::path& folder) {
  for (;;) {
    if (auto lease = Lease::claim(study_file_in(folder))) return lease;
    sleep_for(0.02 + 0.05 * std::fmod(now() * 1e6, 1));  // so that two who collided part ways
  }
}

}  // namespace

Study plan_study(const Experiment& experiment, DataLoader& loader, const Team& world) {
  if (experiment.seeds.empty()) refuse("a study needs --seeds, such as --seeds 1-100");
  Study study;
  study.seeds = in_context("--seeds", [&] { return parse_ranges(experiment.seeds, kMaxRuns); });
  resolve({{"seed", std::to_string(study.seeds.back())}});
  const std::vector<Variant> variants = expand(experiment);
  check_study_size(variants.size(), study.seeds.size());
  DistinctVariants settled;  // 'auto' may come to a value that is also swept
  for (const Variant& variant : variants) {
    const auto plan = [&] {
      const size_t shards = variant.settings.loop.shards;
      const Share share = share_of(shards, world.rank() % shards, std::min(shards, world.size()));
      return identify(variant.settings,
                      loader.dataset(variant.settings, {share.first, share.count, shards}));
    };
    const RunIdentity run =
        variants.size() == 1 ? plan() : in_context(label_of(variant.swept), plan);
    settled.add({variant.swept, run.settings});
    study.variants.push_back(
        {variant, run.fingerprint, run.settings.model.steps, folder_name(variant.swept)});
  }
  return study;
}

void register_study(const fs::path& folder, const Experiment& experiment, Study& wanted) {
  const auto is_recorded = [&](const Study& merged) {
    if (!fs::exists(study_file_in(folder))) return false;
    const Study old = read_study(folder);
    return old.seeds == merged.seeds &&
           std::ranges::equal(old.variants, merged.variants, {}, &StudyVariant::steps,
                              &StudyVariant::steps);
  };
  if (is_recorded(merge_study(folder, experiment, wanted))) return;
  make_folder(folder);
  const auto lease = wait_for_study_file(folder);
  const Study merged = merge_study(folder, experiment, wanted);
  if (!is_recorded(merged))
    write_study(folder, merged, survey_study(folder, merged, Detail::results).runs);
}

// Under the lease, so that a task that looked earlier cannot write later.
Survey collect_study(const fs::path& folder) {
  const auto lease = wait_for_study_file(folder);
  Survey found = survey_study(folder, read_study(folder), Detail::results);
  write_study(folder, found.study, found.runs);
  return found;
}

std::vector<PlannedRun> runs_of(const Study& study) {
  std::vector<PlannedRun> runs;
  for (size_t v = 0; v < study.variants.size(); ++v) {
    for (const uint64_t seed : study.seeds) runs.push_back({v, seed});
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
