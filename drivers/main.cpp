#include <sched.h>

#include <array>

#include "drivers/command_line.h"

namespace {

using Cores = std::array<cpu_set_t, 8>;

Cores own_cores;
bool confined = false;

// As it is loaded, OpenBLAS starts a thread for each core that it sees, with 128 MB of address
// space each. We use none of them. The environment cannot be changed this early, but the affinity
// can.
void confine_to_one_core(int /*argc*/, char** /*argv*/, char** /*environment*/) {
  const int core = sched_getcpu();
  if (core < 0 || sched_getaffinity(0, sizeof(Cores), own_cores.data()) != 0) return;
  Cores one{};
  CPU_SET_S(core, sizeof(Cores), one.data());
  confined = sched_setaffinity(0, sizeof(Cores), one.data()) == 0;
}

// These run before any library's initialisers.
[[gnu::used, gnu::section(".preinit_array")]] const auto kBeforeLibraries = &confine_to_one_core;

}  // namespace

int main(int argc, char** argv) {
  if (confined) sched_setaffinity(0, sizeof(Cores), own_cores.data());
  return helmholtz::run_command_line({argv + 1, argv + argc});
}
