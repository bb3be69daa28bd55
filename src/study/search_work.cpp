#include "study/search_work.h"

#include <array>
#include <cmath>

#include "formats/table.h"
#include "run/training.h"
#include "search/proposal.h"

namespace helmholtz {
namespace {

// What the leader tells its team.
struct Turn {
  bool found = false;
  Heat heat;
  size_t trial = 0;
  size_t left = 0;
};

// A proposal is written down once, so that a resumed search and any other processor go by the same.
bool has_been_proposed(Tournament& tournament, size_t trial) {
  if (tournament.values_of(trial) != nullptr) return true;
  if (!can_propose(tournament, trial)) return false;
  const fs::path path = trial_file_in(tournament.folder, trial);
  make_folder(path.parent_path());
  try {
    if (const auto lease = Lease::claim(path); lease && !file_exists(path))
      replace_file_with(path, format_ini({propose(tournament, trial)}));
  } catch (const LeaseLost&) {
    return false;
  }
  return tournament.values_of(trial) != nullptr;
}

// Drops the heats that have ended from those that are `left`, as far as it looks.
Turn next_turn(Tournament& tournament, std::vector<Heat>& left, std::vector<fs::path>& held) {
  refresh_folder(tournament.folder);
  held.clear();
  for (size_t h = 0; h < left.size();) {
    const Heat heat = left[h];
    if (tournament.cost_of(heat)) {
      left.erase(left.begin() + ptrdiff_t(h));
      continue;
    }
    ++h;
    const std::optional<size_t> trial = tournament.trial_in(heat);
    if (!trial || !has_been_proposed(tournament, *trial)) continue;
    const fs::path file = run_file_in(tournament.folder_of(*trial, heat.round));
    const std::optional<Holder> holder = find_holder(file);
    if (!holder || !holder->alive) return {true, heat, *trial, left.size()};
    held.push_back(file);
  }
  return {.left = left.size()};
}

std::string heat_in_words(Tournament& tournament, const Turn& turn, const Settings& settings) {
  const double cost = tournament.cost_of(turn.heat).value_or(INFINITY);
  const std::string figure = criterion_of(settings).figure;
  Assignments values = tournament.values_in(turn.heat);
  values.erase("steps");
  return fmt::format(
      "Trial {} of {}, {} steps: {} with {}", turn.trial + 1, tournament.search.trials,
      *settings.model.steps,
      std::isinf(cost) ? "diverged" : figure + ' ' + readable(kind_of(figure).as_cost(cost)),
      label_of(values));
}

}  // namespace

Outcome work_on_search(Tournament& tournament, DataLoader& loader, const Team& team,
                       const Host& host, const MayLeave& may_leave) {
  std::vector<Heat> left = heats_of(tournament.search.trials);
  const size_t heats = left.size();
  std::vector<fs::path> held;
  for (double pause = 0.02;;) {
    std::array<double, 1> stop{host.stop() ? 1.0 : 0.0};
    team.take_maxima(stop);
    if (stop[0] > 0) return Outcome::stopped;
    const Turn turn = team.from_leader([&] { return next_turn(tournament, left, held); });
    if (turn.left == 0) return Outcome::done;
    std::optional<Status> status;
    if (turn.found) {
      const std::string values =
          team.from_leader([&] { return format_ini({*tournament.values_of(turn.trial)}); });
      const Settings settings =
          heat_settings(tournament.search, parse_ini(values, "a trial").given, turn.heat.round);
      try {
        status = train(settings, loader, tournament.folder_of(turn.trial, turn.heat.round), team,
                       among(host, heats - turn.left, heats));
      } catch (const LeaseLost& error) {
        if (team.size() > 1 && !Team::is_shared(error)) throw;
        if (team.leads()) host.note(fmt::format("helmholtz: {}", error.what()));
      }
      if (status == Status::stopped) return Outcome::stopped;
      if (status && team.leads()) host.note(heat_in_words(tournament, turn, settings));
    } else if (may_leave(held, turn.left, team)) {
      return Outcome::done;
    }
    // A long wait is looked into less often, which spares the file system.
    pause = status ? 0.02 : std::min(1.2 * pause, 2.0);
    if (!status) sleep_for(pause);
  }
}

}  // namespace helmholtz
