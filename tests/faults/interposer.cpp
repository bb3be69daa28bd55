#undef _FORTIFY_SOURCE  // which would define some of these functions itself
#include "tests/faults/interposer.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdarg>
#include <cstdio>
#include <cstring>
#include <map>

namespace {

using interposer::Call;

// Calls that the hooks themselves make go straight through.
thread_local bool in_hook = false;

template <class Action>
auto as_hook(const Action& action) {
  in_hook = true;
  const auto result = action();
  in_hook = false;
  return result;
}

std::string path_of(int descriptor) {
  std::array<char, PATH_MAX> path;
  const std::string link = "/proc/self/fd/" + std::to_string(descriptor);
  return {path.data(),
          size_t(std::max<ssize_t>(readlink(link.c_str(), path.data(), path.size()), 0))};
}

std::string path_of(const char* path) {
  std::array<char, PATH_MAX> folder;
  if (path[0] == '/' || getcwd(folder.data(), folder.size()) == nullptr) return path;
  return folder.data() + ("/" + std::string(path));
}

// `file` is a path or a descriptor.
template <class File, class Real>
auto intercept(std::string_view name, File file, const Real& real) {
  if (in_hook) return real();
  Call call{name, path_of(file)};
  if constexpr (std::is_same_v<File, int>) call.descriptor = file;
  return decltype(real())(as_hook([&] { return interposer::on_call(call, real); }));
}

struct Listing {
  std::vector<std::string> names;  // still to come, last first
  dirent entry{};
};

std::map<DIR*, Listing>& listings() {
  thread_local std::map<DIR*, Listing> open_folders;
  return open_folders;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the library's are reserved
extern "C" {

int open(const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const bool creates = (flags & O_CREAT) != 0;
  const mode_t mode = creates || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;
  va_end(rest);
  return intercept(creates ? "create" : "open", path,
                   [&] { return REAL(open)(path, flags, mode); });
}

FILE* fopen64(const char* path, const char* mode) {
  FILE* file = nullptr;
  const auto real = [&] {
    file = REAL(fopen64)(interposer::stream_path(path).c_str(), mode);
    return file == nullptr ? -1 : fileno(file);
  };
  return intercept(mode[0] == 'r' ? "open" : "create", path, real) < 0 ? nullptr : file;
}

ssize_t read(int file, void* bytes, size_t count) {
  return intercept("read", file, [&] { return REAL(read)(file, bytes, count); });
}

ssize_t pread(int file, void* bytes, size_t count, off_t place) {
  return intercept("read", file, [&] { return REAL(pread)(file, bytes, count, place); });
}

ssize_t write(int file, const void* bytes, size_t count) {
  return intercept("write", file, [&] { return REAL(write)(file, bytes, count); });
}

ssize_t pwrite(int file, const void* bytes, size_t count, off_t place) {
  return intercept("write", file, [&] { return REAL(pwrite)(file, bytes, count, place); });
}

int fsync(int file) {
  return intercept("flush", file, [&] { return REAL(fsync)(file); });
}

int stat(const char* path, struct stat* status) noexcept {
  return intercept("stat", path, [&] { return fstatat(AT_FDCWD, path, status, 0); });
}

int mkdir(const char* path, mode_t mode) noexcept {
  return intercept("mkdir", path, [&] { return REAL(mkdir)(path, mode); });
}

int link(const char* from, const char* to) noexcept {
  return intercept("link", to, [&] { return REAL(link)(from, to); });
}

int rename(const char* from, const char* to) noexcept {
  return intercept("rename", to, [&] { return REAL(rename)(from, to); });
}

int remove(const char* path) noexcept {
  return intercept("remove", path, [&] { return REAL(remove)(path); });
}

int unlink(const char* path) noexcept {
  return intercept("remove", path, [&] { return REAL(unlink)(path); });
}

int rmdir(const char* path) noexcept {
  return intercept("remove", path, [&] { return REAL(rmdir)(path); });
}

dirent* readdir(DIR* folder) {
  if (in_hook) return REAL(readdir)(folder);
  if (!listings().contains(folder)) {
    std::vector<std::string> names;
    const auto list = [&] {
      while (const dirent* entry = REAL(readdir)(folder)) names.emplace_back(entry->d_name);
      std::ranges::sort(names, std::greater());
      interposer::on_listing(path_of(dirfd(folder)), names);
      return 0;
    };
    if (intercept("list", dirfd(folder), list) < 0) return nullptr;
    errno = 0;
    listings()[folder].names = std::move(names);
  }
  Listing& listing = listings()[folder];
  if (listing.names.empty()) return nullptr;
  listing.entry = {.d_ino = 1, .d_type = DT_UNKNOWN};
  listing.names.back().copy(listing.entry.d_name, sizeof(listing.entry.d_name) - 1);
  listing.names.pop_back();
  return &listing.entry;
}

int closedir(DIR* folder) {
  listings().erase(folder);
  return REAL(closedir)(folder);
}

int gethostname(char* name, size_t size) noexcept {
  const std::string host = interposer::host_name();
  if (host.empty()) return REAL(gethostname)(name, size);
  std::snprintf(name, size, "%s", host.c_str());
  return 0;
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
