// Child processes, and other programs.
#pragma once

#include <sys/types.h>

#include <functional>
#include <set>
#include <string>
#include <vector>

namespace helmholtz {

// A copy of this process, which ends with the status that `body` returns.
pid_t start_child(const std::function<int()>& body);

// Their exit statuses. If one stops, or this process is asked to, all are asked to.
std::vector<int> wait_for(std::set<pid_t> children);

// Runs a program and returns its exit status, or 128 plus the signal that killed it. Any stop
// signal that comes meanwhile is passed on as USR1, which launchers forward without killing their
// ranks.
int run_program(const std::vector<std::string>& words);

std::string shell_quoted(const std::string& word);

}  // namespace helmholtz
