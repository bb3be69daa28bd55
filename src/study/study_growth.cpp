#include "study/study_growth.h"

#include <set>

#include "core/limits.h"
#include "core/text.h"
#include "formats/checksum.h"
#include "run/run_folder.h"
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
  check_study_size(study.variants.size(), seeds.size());
  return study;
}

}  // namespace helmholtz
