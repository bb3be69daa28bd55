#include "run/work_list.h"

#include <array>

namespace helmholtz {
namespace {

template <class Enum>
Enum largest_in(const Team& team, Enum mine) {
  std::array<double, 1> value{double(mine)};
  team.take_maxima(value);
  return Enum(value[0]);
}

Outcome work_with_team(const WorkList& list, Team team, Worker worker, const Host& host) {
  Outcome outcome = Outcome::done;
  for (size_t run = 0; run < list.ranks.size(); ++run) {
    team = team.divide(list.ranks[run]);
    if (largest_in(team, host.stop())) return std::max(outcome, Outcome::stopped);
    // Whatever it seems, each run gets a close look from one team.
    const bool near = is_offered(run, worker, team.size());
    const bool look = list.number_of(run) % worker.count == worker.index ||
                      (near && team.leads() && !list.seems_done(run));
    if (!largest_in(team, look)) continue;
    try {
      if (!list.attempt(run, team, among(host, run, list.ranks.size())))
        return std::max(outcome, Outcome::stopped);
    } catch (const std::exception& error) {
      if (team.size() > 1 && !Team::is_shared(error)) throw;
      if (team.leads()) host.note(fmt::format("helmholtz: {}", error.what()));
      if (dynamic_cast<const LeaseLost*>(&error) != nullptr) continue;
      if (outcome_of(error) != Outcome::refused) return std::max(outcome, outcome_of(error));
      outcome = Outcome::refused;
    }
  }
  return outcome;
}

}  // namespace

Outcome outcome_of(const std::exception& error) {
  if (dynamic_cast<const Stopped*>(&error) != nullptr) return Outcome::stopped;
  return dynamic_cast<const InputError*>(&error) != nullptr ? Outcome::refused : Outcome::failed;
}

bool is_offered(size_t run, Worker worker, size_t team_size) {
  constexpr size_t kTeams = 128;
  return (run * team_size + worker.count - worker.index) % worker.in_job < kTeams * team_size;
}

Outcome worst_of_all(Outcome mine, const Team& world) {
  world.together([] {});  // to wait asleep
  return largest_in(world, mine);
}

Outcome work_through(const WorkList& list, const Team& world, Worker worker, const Host& host) {
  return worst_of_all(work_with_team(list, world, worker, host), world);
}

}  // namespace helmholtz
