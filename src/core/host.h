// This machine, and the processes on it.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace helmholtz {

std::string host_name();
std::string environment(const char* name);  // empty if it is not set
size_t count_in_environment(const char* name, size_t fallback);

// Those whose names start with one of the `prefixes`, and with none of those to `keep`.
void unset_variables(const std::vector<std::string>& prefixes,
                     const std::vector<std::string>& keep = {});

// A file of /proc or /sys. Empty if there is none, or it is not ours to read.
std::string kernel_file(const std::string& path);

// For both, `pid` may be "self". When the process began tells it from a later one of the same
// number. Both are empty if it is dead.
std::string birth_of(const std::string& pid);
std::string parent_of(const std::string& pid);

// Whether it is alive but /proc does not show it, as where users cannot see each other's.
bool is_hidden(const std::string& pid);
inline bool has_process(const std::string& pid) { return !birth_of(pid).empty() || is_hidden(pid); }

// SLURM's job: "12", or "12_3" for a task of an array. Empty outside one.
std::string job_name();

// Process numbers mean the same to all who share this, on one host. Empty outside a container.
std::string process_namespace();

}  // namespace helmholtz
