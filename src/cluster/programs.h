// Other programs, such as SLURM's. Their words pass through no shell.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace helmholtz {

// It writes to these descriptors.
pid_t start_program(std::vector<std::string> words, int output = 1, int errors = 2);

// From what waitpid gives to the exit status, or 128 plus the signal that killed it.
int shell_status(int wait_status);

struct Reply {
  int status = 0;
  std::string output;
  std::string errors;
};

// Runs it to its end. One that cannot be started has the status 127.
Reply ask_program(const std::vector<std::string>& words);

bool is_installed(const std::string& program);

}  // namespace helmholtz
