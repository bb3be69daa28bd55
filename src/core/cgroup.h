// The limits that a batch system or a container has set, in either version of control groups.
#pragma once

#include <string>

namespace helmholtz {

struct CgroupLimit {
  double value;      // infinite if there is none
  std::string file;  // that sets it
};

// Each is the tightest of a process's group and those above it. `process` is its folder in /proc.
CgroupLimit cgroup_memory_bytes(const std::string& process = "/proc/self");
CgroupLimit cgroup_cores(const std::string& process = "/proc/self");

}  // namespace helmholtz
