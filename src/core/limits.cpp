#include "core/limits.h"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/cgroup.h"
#include "core/error.h"
#include "core/host.h"

namespace helmholtz {
namespace {

struct MemoryLimit {
  double bytes;
  std::string name;
};

size_t memory_sharers = 1;
double largest_working_memory = 0;

// What all processes of the job on this host have between them.
const MemoryLimit& common_memory() {
  static const MemoryLimit kLimit = [] {
    const double installed = double(sysconf(_SC_PHYS_PAGES)) * double(sysconf(_SC_PAGESIZE));
    const CgroupLimit group = cgroup_memory_bytes();
    return group.value < installed
               ? MemoryLimit{group.value, fmt::format("the job's cgroup ({}) allows", group.file)}
               : MemoryLimit{installed, "this machine has"};
  }();
  return kLimit;
}

void check_memory(double bytes, size_t processes, const MemoryLimit& limit, std::string_view what) {
  if (bytes * double(processes) <= limit.bytes) return;
  refuse("{} would need {:.2f} GB of memory{}, and {} {:.2f} GB", what, bytes / 1e9,
         processes > 1 ? fmt::format(" in each of {} processes", processes) : "", limit.name,
         limit.bytes / 1e9);
}

}  // namespace

void require_memory(double bytes, std::string_view what) {
  check_memory(bytes, memory_sharers, common_memory(), what);
  for (const auto& [resource, name] :
       {std::pair(RLIMIT_AS, "ulimit -v allows"), {RLIMIT_DATA, "ulimit -d allows"}}) {
    if (rlimit limit{}; getrlimit(resource, &limit) == 0)
      check_memory(bytes, 1, {double(limit.rlim_cur), name}, what);
  }
}

void require_working_memory(double bytes, std::string_view what) {
  require_memory(bytes, what);
  largest_working_memory = std::max(largest_working_memory, bytes);
}

size_t workers_that_fit() {
  const double each = std::max(largest_working_memory, 1.0) * double(memory_sharers);
  return size_t(std::max(1.0, common_memory().bytes / each));
}

MemoryShare::MemoryShare(size_t processes) : before_(memory_sharers) {
  memory_sharers *= processes;
}

MemoryShare::~MemoryShare() { memory_sharers = before_; }

size_t visible_cores() {
  std::array<cpu_set_t, 8> cores{};
  const bool known = sched_getaffinity(0, sizeof(cores), cores.data()) == 0;
  const double visible = known ? CPU_COUNT_S(sizeof(cores), cores.data()) : 1;
  return size_t(std::clamp(std::round(cgroup_cores().value), 1.0, visible));
}

}  // namespace helmholtz
