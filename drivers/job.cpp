// The inside of a batch job: all the logic of signals and requeueing, for every script.
#include <csignal>

#include "cluster/slurm.h"
#include "core/host.h"
#include "drivers/command.h"
#include "drivers/console.h"
#include "drivers/processes.h"

namespace helmholtz {
namespace {

std::vector<std::string> command_line(const Command& wrapped, const Arguments& arguments) {
  std::vector<std::string> words;
  if (arguments.has("launcher") || count_in_environment("SLURM_NTASKS", 1) > 1) {
    words = split(arguments.text("launcher", "srun --mpi=pmix"), " ");
    std::erase(words, "");
  }
  words.insert(words.end(), {fs::read_symlink("/proc/self/exe"), wrapped.name});
  if (!arguments.subject.empty()) words.push_back(arguments.subject);
  for (const auto& [name, value] : arguments.settings)
    words.push_back(fmt::format("--{}={}", name, value));
  for (const Flag& flag : wrapped.flags) {
    for (const std::string& value : arguments.all(flag.name)) {
      words.push_back(fmt::format("--{}{}{}", flag.name, value.empty() ? "" : "=", value));
    }
  }
  return words;
}

int run_job(const Command& wrapped, const Arguments& arguments) {
  catch_stop_signals();
  if (environment("SLURM_JOB_ID").empty())
    refuse("'job' runs inside a SLURM batch script; use 'submit' to make one");
  const uint64_t most = arguments.get("max-requeues", count(0, 10'000), 100);
  fs::path folder =
      fs::absolute(wrapped.takes_settings ? arguments.required("out") : arguments.subject);
  if (!wrapped.takes_settings && !is_folder(folder)) folder = folder.parent_path();
  const fs::path mark = temporary_beside(folder / "progress");
  drop_what_the_job_inherited();
  setenv(kWorkMarkVariable, mark.c_str(), 1);
  const int status = run_program(command_line(wrapped, arguments));
  const bool progressed = file_exists(mark);
  remove_entry(mark);
  const bool interrupted = status == kStopped || status == 128 + SIGKILL || was_signalled();
  if (status == kDone || !interrupted) return status;

  const std::string obstacle = !progressed ? "it made no progress"
                               : job_restarts() >= most
                                   ? fmt::format("it has used up --max-requeues {}", most)
                                   : requeue_this_job(was_signalled_to_end, note);
  if (!obstacle.empty()) note(fmt::format("Not requeueing job {}: {}", job_name(), obstacle));
  return was_signalled() ? kStopped : status;
}

}  // namespace

Command job_command(const Command* wrapped) {
  Command command = wrapped != nullptr ? *wrapped : Command{};
  command.name = "job";
  command.usage = "job train|study|tune|evaluate ...";
  command.purpose =
      "For batch scripts: starts the command on the job's tasks, passes on SLURM's signals, and "
      "requeues the job if the command stopped early after making progress.";
  command.examples = {"job study bars --seeds 1-100 --out runs/bars"};
  command.flags.insert(
      command.flags.end(),
      {{"launcher", "COMMAND", "What starts the ranks [srun --mpi=pmix, or nothing for one task]"},
       {"max-requeues", "N", "How often the job may requeue itself [100]"}});
  command.run = [wrapped](const Arguments& arguments, const Team& /*world*/) {
    return run_job(*wrapped, arguments);
  };
  command.uses_ranks = false;
  return command;
}

}  // namespace helmholtz
