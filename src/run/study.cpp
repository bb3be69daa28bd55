#include "run/study.h"

#include <cmath>
#include <set>

#include "core/limits.h"
#include "core/text.h"
#include "run/run_folder.h"
#include "run/training.h"
#include "settings/options.h"

namespace helmholtz {
namespace {

using Names = std::set<std::string>;

// Variants with equal keys are one variant, perhaps longer or with its data moved.
Assignments key_of(const Settings& settings, const Names& swept) {
  Assignments key = describe(settings);
  std::erase_if(key, [&](const auto& entry) {
    return find_option(entry.first).role != Role::result && !swept.contains(entry.first);
  });
  return key;
}

Assignments values_of(const Settings& settings, const Names& names) {
  Assignments values = describe(settings);
  std::erase_if(values, [&](const auto& entry) { return !names.contains(entry.first); });
  return values;
}

// A name that any file system and shell can take. A checksum keeps labels apart that lose
// something.
std::string folder_name(const Assignments& swept) {
  constexpr size_t kLongest = 100;
  const std::string label = replace_all(label_of(swept), " ", ",");
  std::string name = label.substr(0, kLongest);
  std::ranges::replace_if(
      name,
      [](unsigned char c) {
        return std::isalnum(c) == 0 &&
               std::string_view("=,.+-").find(char(c)) == std::string_view::npos;
      },
      '_');
  return name == label ? name : fmt::format("{}-{:08x}", name, checksum(label));
}

Settings with_steps(const StudyVariant& variant) {
  Settings settings = variant.settings;
  settings.model.steps = variant.steps;
  return settings;
}

// Variants that agree in this have read the same examples, unless a file has changed.
Assignments way_of_reading(const Settings& settings, Names swept) {
  static const Names kOptions{"model",    "data",       "valid",   "test",          "drop-columns",
                              "binarize", "patch-size", "patches", "max-image-side"};
  std::erase_if(swept, [&](const std::string& name) {
    return !kOptions.contains(name) &&
           !(name == "data-seed" && is_photographs(settings.data.train));
  });
  return values_of(settings, swept);
}

// What is not swept must be the same for all variants, old and new.
void check_common_settings(const fs::path& folder, const Study& old, const Experiment& experiment,
                           const Study& wanted, const Names& swept) {
  std::map<Assignments, std::string> fingerprints;
  for (const StudyVariant& variant : wanted.variants)
    fingerprints[way_of_reading(variant.settings, swept)] = variant.fingerprint;
  for (const StudyVariant& variant : old.variants) {
    Settings expected = settings_with(experiment, values_of(variant.settings, swept));
    expected.model.steps = variant.settings.model.steps;
    const auto now =
        fingerprints.emplace(way_of_reading(variant.settings, swept), variant.fingerprint).first;
    check_continuation(variant.settings, variant.fingerprint, expected, now->second, folder);
  }
}

[[noreturn]] void refuse_uneven_steps(const fs::path& folder) {
  refuse(
      "{} holds runs of other --steps. To extend a study, name all its seeds and variants; to "
      "compare lengths, sweep over steps",
      folder.string());
}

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
  if (variants.size() * study.seeds.size() > kMaxRuns)
    refuse("the study is over the limit of {} runs", kMaxRuns);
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

Study merge_study(const fs::path& folder, const Experiment& experiment, Study& wanted) {
  if (fs::exists(run_file_in(folder)))
    refuse("{} holds a single run: choose another --out", folder.string());
  if (!fs::exists(study_file_in(folder))) return wanted;
  Study study = read_study(folder);
  Names swept;
  for (const Study* part : {&study, &wanted}) {
    for (const StudyVariant& variant : part->variants) {
      for (const auto& [name, value] : variant.swept) swept.insert(name);
    }
  }
  check_common_settings(folder, study, experiment, wanted, swept);

  std::map<Assignments, size_t> known;
  Names folders;
  for (size_t v = 0; v < study.variants.size(); ++v) {
    known[key_of(study.variants[v].settings, swept)] = v;
    folders.insert(study.variants[v].folder);
  }
  for (StudyVariant& variant : wanted.variants) {
    const auto found = known.find(key_of(variant.settings, swept));
    if (found == known.end()) {
      variant.swept.merge(values_of(variant.settings, swept));
      variant.folder = folder_name(variant.swept);
      while (!folders.insert(variant.folder).second) variant.folder += '+';
      study.variants.push_back(variant);
      continue;
    }
    StudyVariant& old = study.variants[found->second];
    check_continuation(with_steps(old), old.fingerprint, with_steps(variant), variant.fingerprint,
                       folder / old.folder);
    if (variant.steps != old.steps && !std::ranges::includes(wanted.seeds, study.seeds))
      refuse_uneven_steps(folder);
    variant.folder = old.folder;
    old.settings = variant.settings;
    old.steps = variant.steps;
  }
  for (StudyVariant& variant : study.variants) {
    const bool same_steps = variant.settings.model.steps == wanted.variants[0].settings.model.steps;
    if (!same_steps && !swept.contains("steps")) refuse_uneven_steps(folder);
    variant.swept.merge(values_of(variant.settings, swept));
  }
  std::set<uint64_t> seeds(study.seeds.begin(), study.seeds.end());
  seeds.insert(wanted.seeds.begin(), wanted.seeds.end());
  study.seeds.assign(seeds.begin(), seeds.end());
  if (study.variants.size() * seeds.size() > kMaxRuns)
    refuse("the study is over the limit of {} runs", kMaxRuns);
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
    const Dataset* data = nullptr;
    RunIdentity identity;
    team.together([&] {
      data = &loader.dataset(settings, shards_of(team, settings.loop.shards));
      identity = identify(settings, *data);
    });
    const auto status =
        train(identity, *data, run_folder(folder, variant, settings.model.seed), team, host);
    return status != Status::stopped;
  };
  return list;
}

}  // namespace helmholtz
