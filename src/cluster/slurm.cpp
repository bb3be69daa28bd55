#include "cluster/slurm.h"

#include <algorithm>
#include <cstdlib>
#include <map>

#include "cluster/launcher.h"
#include "cluster/programs.h"
#include "core/clock.h"
#include "core/host.h"
#include "core/text.h"

namespace helmholtz {
namespace {

// One task has the number of its array, and that alone would mean them all. Every other job has a
// number of its own, which is right even if the array's variables were inherited.
std::string job_for_scontrol() {
  const std::string id = environment("SLURM_JOB_ID");
  return id == environment("SLURM_ARRAY_JOB_ID") ? job_name() : id;
}

// What the controller says of this job, such as Reason=TimeLimit. Empty if it does not answer.
std::map<std::string, std::string> job_facts() {
  std::map<std::string, std::string> facts;
  const Reply reply = ask_program({"scontrol", "--oneliner", "show", "job", job_for_scontrol()});
  for (const std::string& word : split(reply.output, " ")) {
    if (const size_t sign = word.find('='); sign != std::string::npos)
      facts.emplace(word.substr(0, sign), word.substr(sign + 1));
  }
  return facts;
}

}  // namespace

size_t job_restarts() { return count_in_environment("SLURM_RESTART_COUNT", 0); }

ArrayTask array_task() {
  const size_t count = std::max<size_t>(count_in_environment("SLURM_ARRAY_TASK_COUNT", 1), 1);
  const size_t step = std::max<size_t>(count_in_environment("SLURM_ARRAY_TASK_STEP", 1), 1);
  return {count_in_environment("SLURM_ARRAY_TASK_ID", 0) / step % count, count};
}

void drop_what_the_job_inherited() {
  forget_launch();
  unset_variables({"SLURM_STEP_", "SLURM_STEPID", "SLURM_PTY_"});
  setenv("SLURM_EXPORT_ENV", "ALL", 1);  // or a site's --export=NONE would hold for srun too
  if (environment("SLURM_ARRAY_JOB_ID").empty() && job_restarts() == 0) return;
  auto facts = job_facts();
  if (!facts.contains("Restarts")) return;
  if (!facts.contains("ArrayJobId")) unset_variables({"SLURM_ARRAY_"});
  setenv("SLURM_RESTART_COUNT", facts["Restarts"].c_str(), 1);
}

// A requeue that works ends the job with TERM, perhaps before scontrol has heard the reply.
std::string requeue_this_job(const StopRequest& told_to_end,
                             const std::function<void(std::string_view)>& note) {
  std::string error = "the controller does not answer";
  double pause = 0.5;
  for (const double end = now() + 120; now() < end; pause = std::min(2 * pause, 20.0)) {
    const bool ending = told_to_end();
    bool may_requeue = !ending;
    if (auto facts = ending ? job_facts() : decltype(job_facts())(); facts.contains("Restarts")) {
      if (facts["Restarts"] != std::to_string(job_restarts())) return "";  // it has been already
      if (facts["Reason"] != "TimeLimit") return "it was told to end";
      may_requeue = true;
    } else if (ending && pause > 2) {
      return "it was told to end";
    }
    if (may_requeue) {
      note(fmt::format("Requeueing job {}", job_name()));
      const Reply reply = ask_program({"scontrol", "requeue", job_for_scontrol()});
      if (reply.status == 0) return "";
      error = trim(reply.errors);
      if (!error.empty()) note(error);
    }
    // Once the job is ending, only seconds are left before it is killed.
    for (const double next = now() + (ending ? std::min(pause, 1.0) : pause);
         now() < next && told_to_end() == ending;) {
      sleep_for(0.02);
    }
  }
  return error;
}

}  // namespace helmholtz
