// Asking SLURM for a job.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "cluster/programs.h"

namespace helmholtz {

struct JobRequest {
  std::string name;
  std::filesystem::path logs;  // a folder
  std::string partition;
  std::string account;
  std::optional<uint64_t> minutes;  // 0 asks for no limit
  std::optional<uint64_t> tasks;
  std::optional<std::string> array;  // its indices, or empty for a plain job
  uint64_t least_nodes = 1;
  std::vector<std::string> other_flags;
};

uint64_t minutes_in(const std::string& time);  // for sbatch, a bare number is minutes
std::string array_of(size_t tasks);

// A flag that means one of the request's own fields fills it. It is refused if that is filled
// otherwise, or if it would keep the job from saving and going on.
void add_sbatch_flags(JobRequest& request, const std::vector<std::string>& flags);

// A job that asks for more processors than there are would be refused, or wait for ever.
size_t within_cluster(size_t tasks);

std::vector<std::string> sbatch_flags(const JobRequest& request);

// The flags go on sbatch's command line too, since a site's SBATCH_ variables beat the script's
// directives. It takes what belongs to an enclosing job out of this process's environment.
Reply submit_script(const std::filesystem::path& script, std::vector<std::string> flags);

}  // namespace helmholtz
