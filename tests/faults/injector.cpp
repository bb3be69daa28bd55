// Preloaded into the program, this deals it the faults that its environment names.
//
//   FAULT="CALL PART ACTION SKIPPED TIMES"   for calls whose path has PART in it. ACTION is ESTALE,
//                                            EIO, lost (it works, but says not) or pause
//   FAULT_HOST=NAME                          another host's name
//   FAULT_CLOCK=SECONDS                      added to the time of day
//   FAULT_PROC=FOLDER                        stands in for /proc/self's cgroup and mountinfo
//   FAULT_LOG=FILE                           gets a line for each call that FAULT matches
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <sstream>

#include "tests/faults/interposer.h"

namespace {

std::string setting(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace

int64_t interposer::on_call(const Call& call, const std::function<int64_t()>& real) {
  static std::atomic<int> matches = 0;
  std::string name;
  std::string part;
  std::string action;
  int skipped = 0;
  int times = 0;
  std::istringstream(setting("FAULT")) >> name >> part >> action >> skipped >> times;
  if (call.name != name || call.path.find(part) == std::string::npos) return real();
  std::ofstream(setting("FAULT_LOG"), std::ios::app) << call.path << '\n';
  if (const int turn = matches++; turn < skipped || turn >= skipped + times) return real();
  if (action == "pause") {
    std::raise(SIGSTOP);
    return real();
  }
  if (action != "lost") {
    errno = action == "EIO" ? EIO : ESTALE;
  } else if (real() == 0) {
    errno = name == "link" || name == "mkdir" ? EEXIST : ENOENT;
  }
  return -1;
}

void interposer::on_listing(const std::string& /*folder*/, std::vector<std::string>& /*names*/) {}

std::string interposer::stream_path(const std::string& path) {
  const bool replaced = path == "/proc/self/cgroup" || path == "/proc/self/mountinfo";
  if (!replaced || setting("FAULT_PROC").empty()) return path;
  return setting("FAULT_PROC") + path.substr(path.rfind('/'));
}

std::string interposer::host_name() { return setting("FAULT_HOST"); }

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): the library's are reserved
extern "C" int clock_gettime(clockid_t clock, timespec* time) noexcept {
  const int result = REAL(clock_gettime)(clock, time);
  if (const char* skew = std::getenv("FAULT_CLOCK"); skew != nullptr && clock == CLOCK_REALTIME)
    time->tv_sec += std::atol(skew);
  return result;
}
