#include "formats/system_calls.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "core/clock.h"
#include "core/error.h"

namespace helmholtz {
namespace {

constexpr std::array kTransientErrors{ESTALE, EIO, EINTR, ETIMEDOUT};

bool is_transient(std::error_code error) {
  return std::ranges::count(kTransientErrors, error.value()) > 0;
}

std::error_code error_of(int result) { return {result < 0 ? errno : 0, std::generic_category()}; }

// Repeats a call for as long as the error that it returns may pass.
template <class Call>
std::error_code lasting_error(const fs::path& path, const Call& call) {
  return with_retries([&] {
    const std::error_code error = call();
    if (is_transient(error)) throw std::system_error(error, path.string());
    return error;
  });
}

bool is_same_file(const std::optional<struct stat>& a, const std::optional<struct stat>& b) {
  return a && b && a->st_ino == b->st_ino;
}

}  // namespace

void throw_if_transient(std::string_view words, const std::string& what) {
  for (const int number : kTransientErrors) {
    if (words == std::strerror(number))
      throw std::system_error(number, std::generic_category(), what);
  }
}

bool wait_to_retry(const std::system_error& error, int failures) {
  if (!is_transient(error.code())) return false;
  if (failures == 10) fail("{}", error.what());
  sleep_for(std::ldexp(0.005, failures));
  return true;
}

template <class Result>
Result OpenFile::checked(Result result) const {
  if (result < 0) throw std::system_error(errno, std::generic_category(), path_.string());
  return result;
}

OpenFile::OpenFile(fs::path path, int flags)
    : path_(std::move(path)), descriptor_(checked(open(path_.c_str(), flags | O_CLOEXEC, 0666))) {}

OpenFile::~OpenFile() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

struct stat OpenFile::status() const {
  struct stat found {};
  checked(fstat(descriptor_, &found));
  return found;
}

std::string OpenFile::read_to_end() const {
  std::string bytes(size_t(status().st_size) + 1, '\0');  // a pipe has no size
  size_t filled = 0;
  while (const auto count = checked(read(descriptor_, &bytes[filled], bytes.size() - filled))) {
    filled += size_t(count);
    if (filled == bytes.size()) bytes.resize(2 * filled + 4096);
  }
  bytes.resize(filled);
  return bytes;
}

void OpenFile::write_from_start(std::string_view bytes) const {
  for (size_t at = 0; at < bytes.size();)
    at += size_t(checked(pwrite(descriptor_, &bytes[at], bytes.size() - at, off_t(at))));
}

void OpenFile::flush() const { checked(fsync(descriptor_)); }

void OpenFile::close() { checked(::close(std::exchange(descriptor_, -1))); }

std::optional<struct stat> status_of(const fs::path& path) {
  struct stat found {};
  if (lasting_error(path, [&] { return error_of(stat(path.c_str(), &found)); })) return {};
  return found;
}

std::vector<fs::path> entries_of(const fs::path& folder) {
  std::vector<fs::path> entries;
  lasting_error(folder, [&] {
    entries.clear();
    std::error_code error;
    for (fs::directory_iterator entry(folder.empty() ? "." : folder, error);
         !error && entry != fs::directory_iterator(); entry.increment(error)) {
      entries.push_back(folder / entry->path().filename());
    }
    return error;
  });
  std::ranges::sort(entries);
  return entries;
}

void refresh_folder(const fs::path& folder) {
  lasting_error(folder, [&] {
    const int descriptor = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return error_of(descriptor < 0 ? descriptor : close(descriptor));
  });
}

// The library's own would report an error in looking at a parent as that parent's absence.
std::error_code make_folders(const fs::path& folder) {
  if (is_folder(folder)) return {};
  if (const fs::path parent = folder.parent_path(); !parent.empty() && !file_exists(parent)) {
    if (const std::error_code error = make_folders(parent)) return error;
  }
  const std::error_code error =
      lasting_error(folder, [&] { return error_of(mkdir(folder.c_str(), 0777)); });
  return error && is_folder(folder) ? std::error_code() : error;
}

// A server that repeats a request, whose first reply was lost, finds the name taken: see link(2).
std::error_code link_file(const fs::path& file, const fs::path& name) {
  return lasting_error(name, [&] {
    const std::error_code error = error_of(link(file.c_str(), name.c_str()));
    if (!error) return error;
    const auto linked = status_of(name);
    const bool worked = is_same_file(linked, status_of(file)) && linked->st_nlink > 1;
    return worked ? std::error_code() : error;
  });
}

// Likewise it finds the file gone: see rename(2).
std::error_code rename_file(const fs::path& from, const fs::path& to) {
  const auto moved = status_of(from);
  return lasting_error(to, [&] {
    const std::error_code error = error_of(rename(from.c_str(), to.c_str()));
    return error && is_same_file(moved, status_of(to)) ? std::error_code() : error;
  });
}

bool remove_entry(const fs::path& path) {
  const auto try_removing = [&] {
    const std::error_code error =
        lasting_error(path, [&] { return error_of(remove(path.c_str())); });
    return error == std::errc::no_such_file_or_directory ? std::error_code() : error;
  };
  const std::error_code error = try_removing();
  if (error != std::errc::directory_not_empty && error != std::errc::file_exists) return !error;
  for (const fs::path& entry : entries_of(path)) remove_entry(entry);
  return !try_removing();
}

}  // namespace helmholtz
