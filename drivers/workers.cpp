#include "drivers/workers.h"

#include <sched.h>
#include <sys/prctl.h>

#include <array>
#include <csignal>
#include <cstring>

#include "core/host.h"
#include "core/numbers.h"
#include "drivers/console.h"
#include "drivers/processes.h"

namespace helmholtz {
namespace {

size_t number_in(const char* variable, size_t fallback) {
  return size_t(to_number(environment(variable)).value_or(double(fallback)));
}

// Without cgroups, SLURM grants cores but does not hide the others.
size_t allowed_cores() {
  cpu_set_t cores;
  const auto visible =
      size_t(sched_getaffinity(0, sizeof(cores), &cores) == 0 ? CPU_COUNT(&cores) : 1);
  return std::clamp<size_t>(number_in("SLURM_CPUS_ON_NODE", visible), 1, visible);
}

Worker worker_at(size_t index, size_t count) {
  const size_t tasks = number_in("SLURM_ARRAY_TASK_COUNT", 1);
  return {number_in("SLURM_ARRAY_TASK_ID", 0) % tasks * count + index, tasks * count, count};
}

}  // namespace

Flag jobs_flag() {
  return {"jobs", "N", "Processes to start when there is no launcher [the cores allowed]"};
}

size_t jobs_in(const Arguments& arguments, const Team& world) {
  if (world.size() > 1 && arguments.has("jobs"))
    refuse("--jobs would have no effect: the launcher has started the ranks");
  return arguments.get("jobs", count(1, 4096), world.launched() ? 1 : allowed_cores());
}

bool in_job_array() { return number_in("SLURM_ARRAY_TASK_COUNT", 1) > 1; }

Outcome share_out(const WorkList& list, const Team& world, size_t jobs, const Host& host) {
  jobs = std::min(jobs, list.ranks.size());
  if (world.launched() || jobs <= 1)
    return work_through(list, world, worker_at(world.rank(), world.size()), host);
  std::set<pid_t> workers;
  for (size_t job = 0; job < jobs; ++job) {
    workers.insert(start_child([&] {
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      Host own = host;
      if (job > 0) own.show = Host().show;
      return exit_status_of(work_through(list, Team(), worker_at(job, jobs), own));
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

int exit_status_of(Outcome outcome) {
  return std::array{kDone, kStopped, kRefused, kFailed}.at(size_t(outcome));
}

int report_stop(const Team& world) {
  if (world.leads()) note("Stopped and saved. Repeat the command to go on.");
  return kStopped;
}

}  // namespace helmholtz
