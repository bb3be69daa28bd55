#include "core/cgroup.h"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <vector>

#include "core/host.h"
#include "core/numbers.h"
#include "core/text.h"

namespace helmholtz {
namespace {

bool lists(const std::string& list, const std::string& name) {
  return std::ranges::count(split(list, ","), name) > 0;
}

// Lines are NUMBER:CONTROLLERS:PATH, with no controllers for version 2.
std::string own_group(const std::string& process, const std::string& controller) {
  for (const std::string& line : split(kernel_file(process + "/cgroup"), "\n")) {
    const std::vector<std::string> fields = split(line, ":");
    if (fields.size() >= 3 && lists(fields[1], controller))
      return line.substr(fields[0].size() + fields[1].size() + 2);
  }
  return "";
}

// The folders of the process's groups and of those above them, as far as they are mounted.
std::vector<std::string> group_folders(const std::string& process, const std::string& controller) {
  std::vector<std::string> folders;
  for (const std::string& line : split(kernel_file(process + "/mountinfo"), "\n")) {
    const std::vector<std::string> halves = split(line, " - ");
    const std::vector<std::string> mount = split(halves.front(), " ");  // [3] root, [4] place
    const std::vector<std::string> system = split(halves.back(), " ");  // type, source, options
    if (mount.size() < 5 || system.size() < 3) continue;
    const bool unified = system[0] == "cgroup2";
    if (!unified && !(system[0] == "cgroup" && lists(system[2], controller))) continue;
    std::filesystem::path folder = replace_all(mount[4], "\\040", " ");
    folders.push_back(folder);
    const std::filesystem::path group = own_group(process, unified ? "" : controller);
    for (const auto& name : group.lexically_relative(mount[3])) {
      if (name == "." || name == "..") break;
      folders.push_back(folder /= name);
    }
  }
  return folders;
}

// "max" and -1 stand for no limit.
void tighten(CgroupLimit& limit, const std::string& file, std::string_view amount,
             std::string_view unit = "1") {
  const double value = to_number(trim(amount)).value_or(0) / to_number(trim(unit)).value_or(1);
  if (value > 0 && value < limit.value) limit = {value, file};
}

}  // namespace

CgroupLimit cgroup_memory_bytes(const std::string& process) {
  CgroupLimit limit{INFINITY, ""};
  for (const std::string& folder : group_folders(process, "memory")) {
    for (const std::string& file : {folder + "/memory.max", folder + "/memory.limit_in_bytes"})
      tighten(limit, file, kernel_file(file));
  }
  return limit;
}

CgroupLimit cgroup_cores(const std::string& process) {
  CgroupLimit limit{INFINITY, ""};
  for (const std::string& folder : group_folders(process, "cpu")) {
    const std::vector<std::string> quota = split(kernel_file(folder + "/cpu.max"), " ");
    tighten(limit, folder + "/cpu.max", quota.front(), quota.back());
    const std::string file = folder + "/cpu.cfs_quota_us";
    tighten(limit, file, kernel_file(file), kernel_file(folder + "/cpu.cfs_period_us"));
  }
  return limit;
}

}  // namespace helmholtz
