#include "cluster/programs.h"

#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "core/error.h"
#include "core/host.h"
#include "core/text.h"

namespace helmholtz {
namespace {

// A file in memory, which unlike a pipe never fills.
struct Capture {
  const int descriptor = memfd_create("reply", MFD_CLOEXEC);
  ~Capture() { close(descriptor); }
  std::string text() const { return kernel_file(fmt::format("/proc/self/fd/{}", descriptor)); }
};

}  // namespace

pid_t start_program(std::vector<std::string> words, int output, int errors) {
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  posix_spawn_file_actions_t streams;
  posix_spawn_file_actions_init(&streams);
  posix_spawn_file_actions_adddup2(&streams, output, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&streams, errors, STDERR_FILENO);
  pid_t child = 0;
  const int error = posix_spawnp(&child, pointers[0], &streams, nullptr, pointers.data(), environ);
  posix_spawn_file_actions_destroy(&streams);
  if (error != 0) fail("cannot run {}: {}", words[0], std::strerror(error));
  return child;
}

int shell_status(int wait_status) {
  return WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : 128 + WTERMSIG(wait_status);
}

Reply ask_program(const std::vector<std::string>& words) {
  const Capture output;
  const Capture errors;
  int status = 0;
  try {
    waitpid(start_program(words, output.descriptor, errors.descriptor), &status, 0);
  } catch (const std::runtime_error& error) {
    return {127, "", error.what()};
  }
  return {shell_status(status), output.text(), errors.text()};
}

bool is_installed(const std::string& program) {
  return std::ranges::any_of(split(environment("PATH"), ":"), [&](const std::string& folder) {
    return access(((folder.empty() ? "." : folder) + '/' + program).c_str(), X_OK) == 0;
  });
}

}  // namespace helmholtz
