// This machine, and the processes on it.
#pragma once

#include <cstddef>
#include <string>

namespace helmholtz {

std::string host_name();
std::string environment(const char* name);  // empty if it is not set
size_t count_in_environment(const char* name, size_t fallback);

// A file of /proc or /sys. Empty if there is none, or it is not ours to read.
std::string kernel_file(const std::string& path);

// For both, `pid` may be "self". When the process began tells it from a later one of the same
// number. Both are empty if it is dead.
std::string birth_of(const std::string& pid);
std::string parent_of(const std::string& pid);

// Whether it is alive but /proc does not show it, as where users cannot see each other's.
bool is_hidden(const std::string& pid);
inline bool has_process(const std::string& pid) { return !birth_of(pid).empty() || is_hidden(pid); }

// "process 7 on node3 (SLURM job 12)". `job` may be empty.
std::string name_of_process(const std::string& pid, const std::string& host,
                            const std::string& job);

// Process numbers mean the same to all who share this, on one host. Empty outside a container.
std::string process_namespace();

}  // namespace helmholtz
