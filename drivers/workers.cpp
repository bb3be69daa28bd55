#include "drivers/workers.h"

#include <sys/prctl.h>

#include <array>
#include <csignal>
#include <cstring>

#include "cluster/launcher.h"
#include "cluster/slurm.h"
#include "core/limits.h"
#include "drivers/console.h"
#include "drivers/processes.h"

namespace helmholtz {
namespace {

Worker worker_at(size_t index, size_t count) {
  const ArrayTask task = array_task();
  return {task.index * count + index, task.count * count, count};
}

// With fewer runs than cores, each worker spreads its runs over its part of the cores.
WorkList spread_over(size_t cores, const WorkList& list) {
  WorkList spread = list;
  spread.attempt = [cores, &list](size_t run, const Team& worker, const Host& host) {
    bool went_on = false;
    worker.spread(cores, list.ranks[run],
                  [&](const Team& team) { went_on = list.attempt(run, team, host); });
    return went_on;
  };
  return spread;
}

// Only the first shows its progress.
Outcome in_copies(size_t jobs, const Host& host,
                  const std::function<Outcome(size_t job, const Host&)>& work) {
  const MemoryShare share(jobs);
  std::set<pid_t> workers;
  for (size_t job = 0; job < jobs; ++job) {
    workers.insert(start_child([&] {
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      Host own = host;
      if (job > 0) own.show = Host().show;
      return exit_status_of(work(job, own));
    }));
  }
  Outcome worst = Outcome::done;
  for (const int status : wait_for(workers)) {
    if (status > 128)
      note(
          fmt::format("helmholtz: a worker was ended by the signal '{}'", strsignal(status - 128)));
    auto outcome = Outcome::done;
    while (outcome != Outcome::failed && exit_status_of(outcome) != status)
      outcome = Outcome(int(outcome) + 1);
    worst = std::max(worst, outcome);
  }
  return worst;
}

}  // namespace

Flag jobs_flag() {
  return {"jobs", "N", "Most processes to use when there is no launcher [the cores allowed]"};
}

size_t jobs_in(const Arguments& arguments, const Team& world) {
  if (world.size() > 1 && arguments.has("jobs"))
    refuse("--jobs would have no effect: the launcher has started the ranks");
  if (world.size() > 1) return 1;
  return arguments.get("jobs", count(1, 4096), std::min(allowed_cores(), workers_that_fit()));
}

bool may_give_way(const std::vector<fs::path>& files, const Team& world, const Host& host) {
  return array_task().count > 1 &&
         world.from_leader([&] { return are_being_worked_on(files, host.stop); });
}

Outcome share_out(const WorkList& list, const Team& world, size_t cores, const Host& host) {
  const size_t jobs = std::min(cores, list.ranks.size());
  if (jobs <= 1)
    return work_through(spread_over(cores, list), world, worker_at(world.rank(), world.size()),
                        host);
  return in_copies(jobs, host, [&](size_t job, const Host& own) {
    return work_through(spread_over(share_of(cores, job, jobs).count, list), Team(),
                        worker_at(job, jobs), own);
  });
}

Outcome on_every_team(size_t members, size_t most_teams, const Team& world, size_t cores,
                      const Host& host, const TeamWork& work) {
  const size_t jobs = std::min(cores, most_teams);
  const auto attend = [&](size_t job, const Host& own) {
    const Team team = world.divide(members);
    Outcome outcome = Outcome::done;
    try {
      team.spread(share_of(cores, job, jobs).count, members,
                  [&](const Team& spread) { outcome = work(spread, own); });
    } catch (const std::exception& error) {
      if (team.size() > 1 && !Team::is_shared(error)) throw;
      if (team.leads()) host.note(fmt::format("helmholtz: {}", error.what()));
      outcome = outcome_of(error);
    }
    return outcome;
  };
  return jobs > 1 ? in_copies(jobs, host, attend) : worst_of_all(attend(0, host), world);
}

int exit_status_of(Outcome outcome) {
  return std::array{kDone, kStopped, kRefused, kFailed}.at(size_t(outcome));
}

int report_stop(const Team& world) {
  if (world.leads()) note("Stopped and saved. Repeat the command to go on.");
  return kStopped;
}

}  // namespace helmholtz
