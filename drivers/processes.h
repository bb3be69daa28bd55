// Child processes: workers on this machine, and other programs.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "drivers/command.h"
#include "run/work_list.h"

namespace helmholtz {

Flag jobs_flag();

// How many workers --jobs asks for: by default the cores that this process may use.
size_t jobs_in(const Arguments& arguments, const Team& world);

bool in_job_array();

// Has the ranks of `world` work through the list or, if there is only one, `jobs` copies of this
// process. The copies share what it has loaded, and end with it.
Outcome share_out(const WorkList& list, const Team& world, size_t jobs, const Host& host);

int exit_status_of(Outcome outcome);

[[noreturn]] void replace_process(std::vector<std::string> words);

// Runs a program and returns its exit status, or 128 plus the signal that killed it. Any stop
// signal that comes meanwhile is passed on as USR1, which launchers forward without killing their
// ranks.
int run_program(const std::vector<std::string>& words);

// What a shell command prints.
std::string output_of(const std::string& command);

std::string shell_quoted(const std::string& word);

}  // namespace helmholtz
