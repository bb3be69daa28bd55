#include "study/study_growth.h"

#include <set>

#include "core/limits.h"
#include "core/numbers.h"
#include "core/text.h"
#include "experiment/options.h"
#include "formats/checksum.h"
#include "run/run_folder.h"
#include "store/parent.h"
#include "store/survey.h"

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

Settings with_steps(const StudyVariant& variant) {
  Settings settings = variant.settings;
  settings.model.steps = variant.steps();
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
    expected.loop.patience = variant.settings.loop.patience;
    const auto now =
        fingerprints.emplace(way_of_reading(variant.settings, swept), variant.fingerprint).first;
    check_continuation(variant.settings, variant.fingerprint, expected, now->second, folder);
  }
}

// A new variant takes the length of some old one, lest a slip make the comparison unfair.
void check_new_length(const fs::path& folder, const Experiment& experiment,
                      const std::span<const StudyVariant> old, const Names& swept) {
  const auto is_as_asked = [&](const StudyVariant& variant) {
    const Settings asked = settings_with(experiment, values_of(variant.settings, swept));
    return variant.settings.model.steps == asked.model.steps &&
           variant.settings.loop.patience == asked.loop.patience;
  };
  if (!old.empty() && std::ranges::none_of(old, is_as_asked))
    refuse(
        "{} holds runs of other --steps or --patience, such as --steps {}. Give the same, extend "
        "those too or, to compare lengths, sweep over steps",
        folder.string(), find_option("steps").value.write(old[0].settings));
}

// Nothing if its file cannot be read: `train` will mend it, or say why not.
std::optional<RunIdentity> identity_in(const fs::path& run) {
  try {
    return RunFile(run_file_in(run)).identity();
  } catch (const InputError&) {
    return std::nullopt;
  }
}

// The folders that hold runs but are in no plan, as all are when study.h5 is lost, with one run
// each.
std::map<std::string, RunIdentity> find_orphans(const fs::path& folder, const Names& planned) {
  std::map<std::string, RunIdentity> orphans;
  for (const fs::path& variant : folders_in(folder)) {
    if (planned.contains(variant.filename())) continue;
    for (const fs::path& run : folders_in(variant)) {
      if (const auto identity = identity_in(run);
          identity && orphans.emplace(variant.filename(), *identity).second)
        break;
    }
  }
  return orphans;
}

void check_runs_of(const fs::path& folder, const StudyVariant& variant) {
  for (const fs::path& run : folders_in(folder / variant.folder)) {
    const std::optional<RunIdentity> found = identity_in(run);
    if (!found) continue;
    Settings planned = variant.resolved;
    planned.model.seed = found->settings.model.seed;
    check_continuation(found->settings, found->fingerprint, planned, variant.fingerprint, run);
    check_same_parent(found->parent, record_of_parent(planned), run);
  }
}

// A variant that is new to the plan adopts the folder that already has its runs, whatever its name.
// Otherwise it gets one of its own name, and any run in that must be its own.
void find_folder(const fs::path& folder, StudyVariant& variant,
                 const std::map<std::string, RunIdentity>& orphans, Names& taken) {
  variant.folder = folder_name(variant.swept);
  while (taken.contains(variant.folder)) variant.folder += '+';
  const bool swept_steps = variant.swept.contains("steps");
  for (const auto& [name, run] : orphans) {
    if (orphans.contains(variant.folder)) break;
    const bool fits = departures(run, variant, run.settings.model.seed).empty() &&
                      (run.settings.model.steps == variant.steps() ||
                       (!swept_steps && can_be_extended(run.settings))) &&
                      (run.settings.loop.patience == variant.settings.loop.patience);
    if (fits && !taken.contains(name)) variant.folder = name;
  }
  taken.insert(variant.folder);
  check_runs_of(folder, variant);
}

}  // namespace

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

void check_study_size(size_t variants, size_t seeds) {
  if (variants * seeds > kMaxRuns) refuse("the study is over the limit of {} runs", kMaxRuns);
}

Study merge_study(const fs::path& folder, const Experiment& experiment, Study& wanted) {
  if (file_exists(run_file_in(folder)))
    refuse("{} holds a single run: choose another --out", folder.string());
  Study study = file_exists(study_file_in(folder)) ? read_study(folder) : Study{};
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
  const std::map<std::string, RunIdentity> orphans = find_orphans(folder, folders);
  const size_t old_count = study.variants.size();
  for (StudyVariant& variant : wanted.variants) {
    const auto found = known.find(key_of(variant.settings, swept));
    if (found == known.end()) {
      variant.swept.merge(values_of(variant.settings, swept));
      find_folder(folder, variant, orphans, folders);
      study.variants.push_back(variant);
      continue;
    }
    StudyVariant& old = study.variants[found->second];
    check_continuation(with_steps(old), old.fingerprint, with_steps(variant), variant.fingerprint,
                       folder / old.folder);
    const bool longer = variant.steps() != old.steps() ||
                        variant.settings.loop.patience != old.settings.loop.patience;
    if (longer && !std::ranges::includes(variant.seeds, old.seeds))
      refuse("{} holds runs of other --steps or --patience. To extend it, name all its seeds: {}",
             (folder / old.folder).string(), format_ranges(old.seeds));
    variant.folder = old.folder;
    variant.retired = old.retired;
    if (variant.settings.data.from != old.settings.data.from) check_runs_of(folder, variant);
    if (old.retired) continue;
    old.settings = variant.settings;
    old.resolved = variant.resolved;
    add_seeds(old.seeds, variant.seeds);
  }
  if (std::ranges::all_of(wanted.variants, &StudyVariant::retired))
    refuse("these variants of {} are retired: 'helmholtz retire --undo' brings them back",
           folder.string());
  if (study.variants.size() > old_count)
    check_new_length(folder, experiment, std::span(study.variants).first(old_count), swept);
  for (StudyVariant& variant : study.variants) {
    variant.swept.merge(values_of(variant.settings, swept));
    add_seeds(study.seeds, variant.seeds);
  }
  check_study_size(study.variants.size(), study.seeds.size());
  return study;
}

}  // namespace helmholtz
