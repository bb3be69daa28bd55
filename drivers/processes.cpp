#include "drivers/processes.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <set>

#include "drivers/console.h"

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

pid_t start_child(const std::function<int()>& body) {
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child < 0) fail("cannot start a process: {}", std::strerror(errno));
  if (child > 0) return child;
  int status = kFailed;
  try {
    status = body();
  } catch (const std::exception& error) {
    note(fmt::format("helmholtz: {}", error.what()));
  }
  std::_Exit(status);
}

// Their exit statuses. If one stops, or this process is asked to, all are asked to.
std::vector<int> wait_for(std::set<pid_t> children) {
  std::vector<int> statuses;
  double next_warning = 0;
  while (!children.empty()) {
    int status = 0;
    if (const pid_t ended = waitpid(-1, &status, WNOHANG); ended <= 0) {
      sleep_for(0.005);
    } else if (children.erase(ended) > 0) {
      statuses.push_back(WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
    }
    if (now() >= next_warning && (was_signalled() || std::ranges::count(statuses, kStopped) > 0)) {
      for (const pid_t child : children) kill(child, SIGUSR1);
      next_warning = now() + 1;  // a launcher that is still starting may lose one
    }
  }
  return statuses;
}

Seat seat_of(size_t index, size_t count) {
  const size_t tasks = number_in("SLURM_ARRAY_TASK_COUNT", 1);
  return {number_in("SLURM_ARRAY_TASK_ID", 0) % tasks * count + index, tasks * count};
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
    return work_through(list, world, seat_of(world.rank(), world.size()), host);
  std::set<pid_t> workers;
  for (size_t job = 0; job < jobs; ++job) {
    workers.insert(start_child([&] {
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      Host own = host;
      if (job > 0) own.show = Host().show;
      return exit_status_of(work_through(list, Team(), seat_of(job, jobs), own));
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

void replace_process(std::vector<std::string> words) {
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  execvp(pointers[0], pointers.data());
  fail("cannot run {}: {}", words[0], std::strerror(errno));
}

int run_program(const std::vector<std::string>& words) {
  return wait_for({start_child([&]() -> int { replace_process(words); })})[0];
}

std::string output_of(const std::string& command) {
  FILE* pipe = popen(command.c_str(), "r");
  if (pipe == nullptr) return "";
  std::string text;
  for (int c = std::fgetc(pipe); c != EOF; c = std::fgetc(pipe)) text += char(c);
  pclose(pipe);
  return text;
}

std::string shell_quoted(const std::string& word) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::strchr("_-+=/.,:@", c) != nullptr;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return word;
  return "'" + replace_all(word, "'", "'\\''") + "'";
}

}  // namespace helmholtz
