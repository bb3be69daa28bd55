#include "run/training.h"

#include "run/loop.h"
#include "run/run_folder.h"
#include "store/parent.h"
#include "store/survey.h"

namespace helmholtz {
namespace {

// What the leader finds in a run's folder.
struct Standing {
  bool held = false;  // by a live process
  std::optional<Status> ended;
};

// Where axes have nearly equal variances, another processor can find other ones. So all ranks take
// the whitening that the run was saved with, or else the leader's.
Profile agree_on_whitening(const Dataset& data, const std::optional<RunFile>& saved,
                           const Team& team) {
  Profile profile = data.profile;
  if (saved) profile.whitening = saved->profile().whitening;
  team.broadcast_bytes(std::as_writable_bytes(profile.whitening.matrix.view().with_padding()));
  team.broadcast(profile.tolerance);
  return profile;
}

}  // namespace

ShardRange shards_of(const Team& team, size_t shards) {
  const Share share = share_of(shards, team.rank(), team.size());
  return {share.first, share.count, shards};
}

RunIdentity identify(const Settings& settings, const Dataset& data) {
  RunIdentity run{
      resolve_from_data(adopt_parent(settings), data), data.width, data.fingerprint, {}};
  check_fits_parent(run);
  run.parent = record_of_parent(run.settings);
  return run;
}

const Dataset& dataset_for(const Settings& settings, DataLoader& loader, const fs::path& folder,
                           ShardRange range, const Profile& fitted) {
  if (!settings.data.from.empty()) {
    const DataSettings data = adopt_parent(settings).data;
    const Profile inherited = RunFile(find_run_file(data.from)).profile();
    return loader.dataset(data, range, &inherited);
  }
  const bool may_have_fit = settings.data.input == Input::reals || codes_cells(settings.data);
  const Profile stored = may_have_fit && !folder.empty() ? profile_in(folder) : Profile{};
  return loader.dataset(settings.data, range, stored.is_fitted() ? &stored : &fitted);
}

std::optional<Status> train(const Settings& settings, DataLoader& loader, const fs::path& folder,
                            const Team& team, const Host& host, const Profile& fitted) {
  Journal journal(team, host.began.value_or(Stopwatch()));
  const Dataset* data = nullptr;
  RunIdentity run;
  team.together([&] {
    data = &dataset_for(settings, loader, folder, shards_of(team, settings.loop.shards), fitted);
    run = identify(settings, *data);
  });
  std::unique_ptr<Lease> lease;
  std::string bytes;
  std::optional<RunFile> saved;
  const Standing standing = team.from_leader([&]() -> Standing {
    if (loader.serves_one_run) check_snapshots_can_come(folder, run);
    if (const auto ended = already_ended(folder, run)) return {.ended = ended};
    make_folder(folder);
    journal.look_for_dead_holder(run_file_in(folder));
    lease = Lease::claim(run_file_in(folder));
    if (!lease) return {.held = true};
    bytes = recover_checkpoint(folder, host);
    if (bytes.empty()) return {};
    // Its holder may have finished just now.
    return {.ended = ending_of(saved.emplace(run_file_in(folder), bytes), run, folder)};
  });
  if (standing.held) return std::nullopt;
  if (team.leads()) std::ranges::for_each(loader.take_accounts(), host.note);
  if (standing.ended) return standing.ended;

  team.broadcast(bytes);
  if (!bytes.empty() && !saved) saved.emplace(run_file_in(folder), bytes);
  bytes = std::string();
  if (data->profile.whitens()) {
    const Profile agreed = agree_on_whitening(*data, saved, team);
    team.together([&] {
      if (!agreed.whitening.has_axes_of(data->profile.whitening))
        data = &loader.dataset(run.settings.data, data->range, &agreed);
    });
  }
  loader.finish_loading();
  return run_loop({run, *data, folder, lease.get(), journal}, saved, team, host);
}

}  // namespace helmholtz
