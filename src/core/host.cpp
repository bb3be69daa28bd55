#include "core/host.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <sstream>

#include "core/numbers.h"
#include "core/text.h"

namespace helmholtz {
namespace {

// `number` is as in proc(5), whose second field is a name that may hold blanks and brackets.
std::string process_field(const std::string& pid, size_t number) {
  const std::string line = kernel_file("/proc/" + pid + "/stat");
  const std::vector<std::string> fields = split(trim(line.substr(line.rfind(')') + 1)), " ");
  return fields.size() > number - 3 && fields[0] != "Z" ? fields[number - 3] : "";
}

}  // namespace

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

size_t count_in_environment(const char* name, size_t fallback) {
  return size_t(std::clamp(to_number(environment(name)).value_or(double(fallback)), 0.0, 1e15));
}

void unset_variables(const std::vector<std::string>& prefixes,
                     const std::vector<std::string>& keep) {
  std::vector<std::string> names;
  for (char** entry = environ; *entry != nullptr; ++entry) names.push_back(split(*entry, "=")[0]);
  for (const std::string& name : names) {
    const auto begins_it = [&](const std::string& prefix) { return name.starts_with(prefix); };
    if (std::ranges::any_of(prefixes, begins_it) && std::ranges::none_of(keep, begins_it))
      unsetenv(name.c_str());
  }
}

std::string kernel_file(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

std::string birth_of(const std::string& pid) { return process_field(pid, 22); }
std::string parent_of(const std::string& pid) { return process_field(pid, 4); }

bool is_hidden(const std::string& pid) {
  const double number = to_number(pid).value_or(0);
  return number >= 1 && number <= INT_MAX && kill(pid_t(number), 0) != 0 && errno == EPERM &&
         kernel_file("/proc/" + pid + "/stat").empty();
}

std::string job_name() {
  const std::string array = environment("SLURM_ARRAY_JOB_ID");
  return array.empty() ? environment("SLURM_JOB_ID")
                       : array + "_" + environment("SLURM_ARRAY_TASK_ID");
}

std::string process_namespace() {
  constexpr ino_t kInitial = 0xEFFFFFFC;  // the kernel's PROC_PID_INIT_INO
  struct stat own {};
  const bool contained = stat("/proc/self/ns/pid", &own) == 0 && own.st_ino != kInitial;
  return contained ? std::to_string(own.st_ino) : "";
}

}  // namespace helmholtz
