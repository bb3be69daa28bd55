// Whether mpirun or srun started this command, which its environment alone does not tell: whatever
// a rank starts inherits that rank's variables.
#pragma once

#include <string>
#include <vector>

namespace helmholtz {

struct Launch {
  enum class Role {
    alone,
    rank,   // the launcher was given this command, perhaps behind a wrapper such as `time`
    guest,  // a script or program that is one of several ranks has started it
  };
  Role role = Role::alone;
  bool speaks_pmix = false;
  size_t rank = 0;
  size_t ranks = 1;  // 0 if only MPI can tell
  size_t ranks_on_host = 1;
};

const Launch& this_launch();

// Takes a launcher's variables out of the environment, for a launcher that this process starts.
void forget_launch();

// Those that this process may use, given its affinity, its cgroup, SLURM and other guests.
size_t allowed_cores();

}  // namespace helmholtz
