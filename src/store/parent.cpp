#include "store/parent.h"

#include <fmt/ranges.h>

#include <set>

#include "core/numbers.h"
#include "core/text.h"
#include "experiment/options.h"
#include "store/survey.h"

namespace helmholtz {
namespace {

// The variants that `from` names, with their study's folder. None if it names one run.
struct ParentStudy {
  fs::path folder;
  std::vector<StudyVariant> variants;
  bool is_whole = false;
};

ParentStudy study_named(fs::path from) {
  if (!file_exists(from)) refuse("--from: {} does not exist", from.string());
  if (is_search(from)) {
    if (!is_study(winner_folder_in(from))) refuse("--from: {} has no winner yet", from.string());
    from = winner_folder_in(from);
  }
  if (from.filename() == "study.h5") from = from.parent_path();
  const bool is_whole = is_study(from);
  const fs::path own = fs::canonical(from);
  if (!is_whole &&
      (!is_folder(own) || file_exists(run_file_in(own)) || !is_study(own.parent_path())))
    return {};
  ParentStudy study{is_whole ? from : own.parent_path(), {}, is_whole};
  study.variants = read_study(study.folder).variants;
  std::erase_if(study.variants, [&](const StudyVariant& variant) {
    return is_whole ? variant.retired : variant.folder != own.filename();
  });
  return study;
}

Assignments swept_values_of(const StudyVariant& variant) {
  Assignments values = describe(variant.settings);
  std::erase_if(values, [&](const auto& entry) { return !variant.swept.contains(entry.first); });
  return values;
}

const StudyVariant* parent_variant(const ParentStudy& study, const Settings& settings) {
  const auto found = std::ranges::find_if(study.variants, [&](const StudyVariant& variant) {
    return !study.is_whole || has_values(settings, swept_values_of(variant));
  });
  return found == study.variants.end() ? nullptr : &*found;
}

fs::path parent_run(const Settings& settings) {
  const ParentStudy study = study_named(settings.data.from);
  if (study.variants.empty()) return settings.data.from;
  const StudyVariant* variant = parent_variant(study, settings);
  if (variant == nullptr || !std::ranges::binary_search(variant->seeds, settings.model.seed))
    refuse("--from: {} has no run of these settings and this seed; name one, such as {}",
           settings.data.from,
           run_folder(study.folder, study.variants[0], study.variants[0].seeds[0]).string());
  return run_folder(study.folder, *variant, settings.model.seed);
}

TrainedModel open_parent(const Settings& settings) {
  const fs::path run = parent_run(settings);
  return in_context("--from", [&] { return open_trained(run, Parameters::best); });
}

// A setting in which the variants differ unasked follows from their sweeps, and will again.
Experiment shared_by(const ParentStudy& study) {
  Experiment shared;
  std::set<std::string> varying;
  std::map<std::string, std::vector<std::string>> sweeps;
  std::vector<uint64_t> seeds;
  for (const StudyVariant& variant : study.variants) {
    for (const auto& [name, value] : describe(variant.resolved)) {
      if (shared.given.emplace(name, value).first->second != value) varying.insert(name);
    }
    for (const auto& [name, value] : study.is_whole ? swept_values_of(variant) : Assignments()) {
      if (std::ranges::count(sweeps[name], value) == 0) sweeps[name].push_back(value);
    }
    add_seeds(seeds, variant.seeds);
  }
  for (const std::string& name : varying) shared.given.erase(name);
  for (const char* name : {"steps", "patience"})
    shared.given.emplace(name, find_option(name).value.write(study.variants[0].settings));
  for (const auto& [name, values] : sweeps) {
    shared.given.erase(name);
    shared.sweeps.push_back({name, values});
  }
  shared.given.erase("seed");
  shared.seeds = format_ranges(seeds);
  return shared;
}

std::vector<std::string> training_rows_of_line(const RunIdentity& last) {
  std::vector<std::string> rows = last.parent.training_rows;
  rows.push_back(training_rows_of(last));
  return rows;
}

// Whether the run's held-out rows are among those that its parent, or a run before that, learned
// from.
bool holds_out_learned_rows(const RunIdentity& run, const RunIdentity& parent) {
  const DataSettings& now = run.settings.data;
  const DataSettings& before = parent.settings.data;
  const std::string file = fingerprint_part(run.fingerprint, "data");
  const bool holds_out_no_more = file == fingerprint_part(parent.fingerprint, "data") &&
                                 gives_up_rows(before) && before.seed == now.seed &&
                                 before.holdout >= now.holdout;
  const bool splits_anew = gives_up_rows(now) && now.holdout > 0 && !holds_out_no_more;
  return std::ranges::any_of(training_rows_of_line(parent), [&](const std::string& learned) {
    return are_rows_of(learned, fingerprint_part(run.fingerprint, "valid")) ||
           are_rows_of(learned, fingerprint_part(run.fingerprint, "test")) ||
           (splits_anew && are_rows_of(learned, file) && learned != training_rows_of(run));
  });
}

std::string checksum_in_words(const TrainedModel& model) {
  return fmt::format("{:08x}", model.checksum());
}

}  // namespace

Experiment inheritance_from(const fs::path& from, const std::string& data) {
  const ParentStudy study = study_named(from);
  Experiment inherited =
      study.variants.empty()
          ? Experiment{describe(in_context(
                "--from", [&] { return RunFile(find_run_file(from)).identity().settings; }))}
          : shared_by(study);
  const bool has_other_data = !data.empty() && inherited.given["data"] != data;
  std::erase_if(inherited.given, [&](const auto& entry) {
    const Role role = find_option(entry.first).role;
    return (role == Role::operational && entry.first != "image-shape") || entry.second.empty() ||
           (has_other_data && (role == Role::location || role == Role::layout));
  });
  return inherited;
}

std::vector<uint64_t> seeds_with_parents(const Settings& settings,
                                         const std::vector<uint64_t>& seeds) {
  const ParentStudy study =
      settings.data.from.empty() ? ParentStudy() : study_named(settings.data.from);
  if (study.variants.empty()) return seeds;
  const StudyVariant* variant = parent_variant(study, settings);
  std::vector<uint64_t> kept;
  for (const uint64_t seed : seeds) {
    if (variant == nullptr || !std::ranges::binary_search(variant->seeds, seed)) continue;
    const RunRecord run = survey_planned_run(study.folder, *variant, seed, Detail::state);
    if (!has_ended(run.state))
      refuse("--from: {} is {}; finish the study first", run.file.parent_path().string(),
             name_of(run.state));
    if (run.state == RunState::finished) kept.push_back(seed);
  }
  return kept;
}

Settings adopt_parent(Settings settings) {
  if (settings.data.from.empty()) return settings;
  const fs::path run = parent_run(settings);
  const Settings parent =
      in_context("--from", [&] { return RunFile(find_run_file(run)).identity().settings; });
  if (parent.family != settings.family)
    refuse("--from: {} is {}", run.string(), parent.family->title);

  // All about the data is the parent's, but for where it comes from and how it is split.
  const Settings asked = settings;
  const auto own_part = [](auto& data) {
    return std::tie(data.train, data.valid, data.test, data.seed, data.holdout, data.layout.header,
                    data.layout.index, data.layout.guesses, data.image, data.bars,
                    data.final_examples, data.patches, data.max_image_side);
  };
  settings.data = parent.data;
  own_part(settings.data) = own_part(asked.data);
  settings.data.from = run;
  settings.model.hidden = parent.model.hidden;
  const Assignments parents = describe(parent);
  for (const std::string& name : parent.family->fixed_at_birth) {
    if (parents.contains(name)) find_option(name).value.read(settings, parents.at(name));
  }
  if (const auto changes = differences(settings, asked, false); !changes.empty())
    refuse("a run keeps the shape and the preparation of the one that it starts from, but {}",
           fmt::join(changes, "; "));
  return settings;
}

void check_fits_parent(const RunIdentity& run) {
  const Settings& settings = run.settings;
  if (settings.data.from.empty()) return;
  if (!settings.family->stage_starts(settings).empty())
    refuse("--from: training in stages would start each layer afresh; train all layers at once");
  const TrainedModel parent = open_parent(settings);
  if (parent.file.filename() == "run.h5" && !has_ended(parent.header.status)) {
    if (const auto holder = find_holder(parent.file); holder && holder->alive)
      refuse("--from: {} is still being trained; wait, or name a snapshot", settings.data.from);
  }
  if (holds_out_learned_rows(run, parent.identity))
    refuse(
        "--from: {}, or a run before it, was trained on rows that would now be held out, so their "
        "figures would be too good",
        settings.data.from);
  const State own = blank_state(settings, run.width, 0);
  for (const Array& array : parent.parameters.arrays()) {
    const auto found = std::ranges::find(own.arrays(), array.name, &Array::name);
    if (!array.internal() && (found == own.arrays().end() || found->rows() != array.rows() ||
                              found->cols() != array.cols()))
      refuse("--from: a model of these settings and data has no place for {} of {}", array.name,
             settings.data.from);
  }
}

Parent record_of_parent(const Settings& settings) {
  if (settings.data.from.empty()) return {};
  const TrainedModel parent = open_parent(settings);
  return {checksum_in_words(parent), parent.header.step, training_rows_of_line(parent.identity)};
}

void check_same_parent(const Parent& before, const Parent& now, const fs::path& folder) {
  if (before.checksum == now.checksum) return;
  refuse("{} holds other work: it started from {}. Repeat its settings, or choose another --out",
         folder.string(),
         before.checksum.empty() ? "no other run"
         : now.checksum.empty()  ? "another run, which --from named"
                                 : "other parameters than --from now holds");
}

void take_parents_parameters(const RunIdentity& run, State& state) {
  if (run.settings.data.from.empty()) return;
  const TrainedModel parent = open_parent(run.settings);
  if (checksum_in_words(parent) != run.parent.checksum)
    refuse("--from: {} has just changed", run.settings.data.from);
  for (const Array& array : parent.parameters.arrays()) {
    if (!array.internal()) copy_rows(parent.parameters[array.name], state[array.name]);
  }
}

}  // namespace helmholtz
