#include "cluster/launcher.h"

#include <algorithm>

#include "core/host.h"
#include "core/limits.h"
#include "core/text.h"

namespace helmholtz {
namespace {

bool was_started_with(const std::string& pid, const char* variable) {
  const std::string entry = '\0' + (variable + ('=' + environment(variable))) + '\0';
  return ('\0' + kernel_file("/proc/" + pid + "/environ")).find(entry) != std::string::npos;
}

// `mark` is a variable that the launcher gives its ranks. The rank is the eldest of our ancestors
// that has it, and was given this command if its own arguments end in ours.
bool launcher_was_given_this_command(const char* mark) {
  std::string rank = "self";
  while (was_started_with(parent_of(rank), mark)) rank = parent_of(rank);
  const std::string own = kernel_file("/proc/self/cmdline");
  return kernel_file("/proc/" + rank + "/cmdline")
      .ends_with(own.substr(std::min(own.find('\0'), own.size())));
}

// SLURM_PROCID and SLURM_NTASKS are no sign of a launch: a batch shell has them too.
Launch read_launch() {
  const std::string space = environment("PMIX_NAMESPACE");
  Launch launch{.speaks_pmix = !space.empty()};
  const char* mark = "PMIX_NAMESPACE";
  if (launch.speaks_pmix && !space.starts_with("slurm.")) {
    launch.rank = count_in_environment("PMIX_RANK", 0);
    launch.ranks = count_in_environment("OMPI_COMM_WORLD_SIZE", 0);
    launch.ranks_on_host = count_in_environment("OMPI_COMM_WORLD_LOCAL_SIZE", 1);
  } else if (!launch.speaks_pmix && !environment("PMI_SIZE").empty()) {
    mark = "PMI_SIZE";
    launch.rank = count_in_environment("PMI_RANK", 0);
    launch.ranks = launch.ranks_on_host = count_in_environment(mark, 1);
  } else {
    if (!launch.speaks_pmix) mark = "SLURM_STEP_NUM_TASKS";
    launch.rank = count_in_environment("SLURM_PROCID", 0);
    launch.ranks = count_in_environment("SLURM_STEP_NUM_TASKS", 1);
    launch.ranks_on_host = split(environment("SLURM_GTIDS"), ",").size();
  }
  if (launch.ranks == 1) return {};
  // Of the tasks of `srun --pty bash`, only the one with the terminal lives on.
  const bool interactive =
      !environment("SLURM_PTY_PORT").empty() && environment("OMPI_COMM_WORLD_SIZE").empty();
  const bool given = launcher_was_given_this_command(mark);
  if (interactive && !(given && launch.speaks_pmix)) return {};
  launch.role = given ? Launch::Role::rank : Launch::Role::guest;
  return launch;
}

}  // namespace

const Launch& this_launch() {
  static const Launch kLaunch = read_launch();
  return kLaunch;
}

// A user's own settings of Open MPI and PMIx stay.
void forget_launch() {
  if (environment("PMIX_NAMESPACE").empty() && environment("PMI_SIZE").empty()) return;
  unset_variables(
      {"PMI_", "PMIX_", "OMPI_COMM_WORLD_", "OMPI_UNIVERSE_SIZE", "OMPI_APP_CTX_",
       "OMPI_NUM_APP_CTX", "OMPI_FIRST_RANKS", "OMPI_FILE_LOCATION", "OMPI_ARGV", "OMPI_COMMAND",
       "OMPI_MCA_ess", "OMPI_MCA_pmix", "OMPI_MCA_initial_wdir", "OMPI_MCA_orte_"},
      {"PMIX_MCA_", "OMPI_MCA_orte_tmpdir_base"});
}

// Without cgroups, SLURM grants cores but does not hide the others.
size_t allowed_cores() {
  const size_t visible = visible_cores();
  const size_t granted = std::min(count_in_environment("SLURM_CPUS_ON_NODE", visible), visible);
  return std::max<size_t>(granted / std::max<size_t>(this_launch().ranks_on_host, 1), 1);
}

}  // namespace helmholtz
