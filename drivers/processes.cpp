#include "drivers/processes.h"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "cluster/programs.h"
#include "drivers/command.h"
#include "drivers/console.h"

namespace helmholtz {

pid_t start_child(const std::function<int()>& body) {
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child < 0) fail("cannot start a process: {}", std::strerror(errno));
  if (child > 0) return child;
  int status = kFailed;
  try {
    status = body();
  } catch (const std::exception& error) {
    note(fmt::format("helmholtz: {}", error.what()));
  }
  std::_Exit(status);
}

std::vector<int> wait_for(std::set<pid_t> children) {
  std::vector<int> statuses;
  double next_warning = 0;
  while (!children.empty()) {
    int status = 0;
    if (const pid_t ended = waitpid(-1, &status, WNOHANG); ended <= 0) {
      sleep_for(0.005);
    } else if (children.erase(ended) > 0) {
      statuses.push_back(shell_status(status));
    }
    if (now() >= next_warning && (was_signalled() || std::ranges::count(statuses, kStopped) > 0)) {
      for (const pid_t child : children) kill(child, SIGUSR1);
      next_warning = now() + 1;  // a launcher that is still starting may lose one
    }
  }
  return statuses;
}

int run_program(const std::vector<std::string>& words) {
  return wait_for({start_program(words)})[0];
}

std::string shell_quoted(const std::string& word) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::strchr("_-+=/.,:@", c) != nullptr;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return word;
  return "'" + replace_all(word, "'", "'\\''") + "'";
}

}  // namespace helmholtz
