#include "run/run_folder.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "data/data_loader.h"
#include "formats/checksum.h"
#include "store/parent.h"
#include "store/survey.h"

namespace helmholtz {
namespace {

struct Inspection {
  std::string bytes;
  std::string damage;  // empty if it is whole
};

std::string damage_found_by(const std::function<void()>& reading) {
  try {
    reading();
  } catch (const NewerFormat&) {
    throw;
  } catch (const InputError& error) {
    return error.what();
  }
  return "";
}

Inspection inspect(const fs::path& path) {
  if (!file_exists(path)) return {"", path.string() + " is missing"};
  Inspection result{read_file(path), ""};
  result.damage = damage_found_by([&] { RunFile(path, result.bytes).verify(); });
  return result;
}

}  // namespace

void check_continuation(const Settings& saved, const std::string& saved_fingerprint,
                        const Settings& wanted, const std::string& wanted_fingerprint,
                        const fs::path& folder) {
  std::vector<std::string> changes = data_differences(saved_fingerprint, wanted_fingerprint);
  std::ranges::copy(differences(saved, wanted), std::back_inserter(changes));
  const Auto<uint64_t>& before = saved.model.steps;
  const Auto<uint64_t>& after = wanted.model.steps;
  const std::string steps = fmt::format("--steps was {} and is now {}, but ", *before, *after);
  if (after < before) changes.push_back(steps + "a run cannot be shortened");
  if (before < after && !can_be_extended(saved)) {
    changes.push_back(steps + "the run's schedule depends on its total (see --decay)");
    if (changes.size() == 1)
      refuse("{0} holds other work: {1}. To go on, give --from {0} and a new --out",
             folder.string(), changes[0]);
  }
  if (is_more_patient(wanted.loop, saved.loop))
    changes.emplace_back("--patience is now lower, and a run cannot be shortened");
  if (changes.empty()) return;
  refuse("{} holds other work: {}. Repeat its settings, or choose another --out", folder.string(),
         fmt::join(changes, "; "));
}

std::optional<Status> ending_of(const RunFile& file, const RunIdentity& wanted,
                                const fs::path& folder) {
  const RunIdentity& saved = file.identity();
  check_same_parent(saved.parent, wanted.parent, folder);
  check_continuation(saved.settings, saved.fingerprint, wanted.settings, wanted.fingerprint,
                     folder);
  const RunHeader header = file.header();
  // A finished run repeats its ending to record a new shape of image, or where its data has moved
  // to.
  const auto whereabouts = [](const DataSettings& data) {
    return std::tie(data.train, data.valid, data.test, data.image.height);
  };
  const bool same = wanted.settings.model.steps == header.steps &&
                    !is_more_patient(saved.settings.loop, wanted.settings.loop) &&
                    whereabouts(wanted.settings.data) == whereabouts(saved.settings.data);
  if (header.status == Status::diverged || (header.status == Status::finished && same))
    return header.status;
  return std::nullopt;
}

void check_snapshots_can_come(const fs::path& folder, const RunIdentity& wanted) {
  const uint64_t period = wanted.settings.loop.snapshot_every;
  if (period == 0) return;
  const bool ended = already_ended(folder, wanted).has_value();
  if (ended && RunFile(run_file_in(folder)).identity().settings.loop.snapshot_every != period)
    refuse("--snapshot-every would have no effect: {} has ended", folder.string());
  if (!file_exists(run_file_in(folder)) && period > wanted.settings.model.steps)
    refuse("--snapshot-every would have no effect: there are only {} steps",
           *wanted.settings.model.steps);
}

Profile profile_in(const fs::path& folder) {
  Profile profile;
  if (file_exists(run_file_in(folder)))
    damage_found_by([&] { profile = RunFile(run_file_in(folder)).profile(); });
  return profile;
}

std::optional<Edition> edition_in(const fs::path& folder) {
  std::optional<Edition> found;
  const auto look = [&](const fs::path& file) {
    if (!found && file_exists(file))
      damage_found_by([&] { found = RunFile(file).identity().settings.edition; });
  };
  if (file_exists(study_file_in(folder))) return read_study(folder).variants[0].settings.edition;
  look(run_file_in(folder));
  look(previous_file_in(folder));
  for (const fs::path& variant : folders_in(folder)) {
    for (const fs::path& run : found ? std::vector<fs::path>() : folders_in(variant))
      look(run_file_in(run));
  }
  return found;
}

std::optional<Status> already_ended(const fs::path& folder, const RunIdentity& wanted) {
  const fs::path path = run_file_in(folder);
  if (!file_exists(path)) return std::nullopt;
  std::optional<RunFile> file;
  const std::string damage = damage_found_by([&] {
    if (has_ended(file.emplace(path).header().status)) file->verify();
    file->identity();
  });
  return damage.empty() && file ? ending_of(*file, wanted, folder) : std::nullopt;
}

std::string recover_checkpoint(const fs::path& folder, const Host& host) {
  const fs::path newest_path = run_file_in(folder);
  const fs::path previous_path = previous_file_in(folder);
  if (!file_exists(newest_path) && !file_exists(previous_path)) return "";
  Inspection newest = inspect(newest_path);
  if (newest.damage.empty()) return std::move(newest.bytes);
  Inspection previous = inspect(previous_path);
  if (!previous.damage.empty()) {
    refuse("{}. There is no earlier checkpoint to go on from; to start again, move {} away",
           newest.damage, folder.string());
  }
  host.note(fmt::format("{}. Going on from the previous checkpoint", newest.damage));
  const fs::path aside = folder / fmt::format("run.damaged-{:08x}.h5", checksum(newest.bytes));
  replace_file(
      newest_path, [&](const fs::path& temporary) { write_file(temporary, previous.bytes); },
      aside);
  return std::move(previous.bytes);
}

}  // namespace helmholtz
