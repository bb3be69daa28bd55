// Calls to a file system that may be on a network. There a handle goes stale when another host
// replaces its file, a server fails for a moment, and a call can fail though it has worked.
#pragma once

#include <sys/stat.h>

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

namespace helmholtz {

namespace fs = std::filesystem;

// For a library that tells of an error only in words: throws a std::system_error if they are the
// system's for one that may pass.
void throw_if_transient(std::string_view words, const std::string& what);

// Sleeps, for longer each time. False, at once, if the error is not one that may pass. After five
// seconds in all it throws a plain failure, so that no caller further out starts again.
bool wait_to_retry(const std::system_error& error, int failures);

// Repeats `action` while it throws a std::system_error that may pass.
template <class Action>
auto with_retries(const Action& action) {
  for (int failures = 1;; ++failures) {
    try {
      return action();
    } catch (const std::system_error& error) {
      if (!wait_to_retry(error, failures)) throw;
    }
  }
}

// Every method throws a std::system_error, and none retries.
class OpenFile {
 public:
  OpenFile(fs::path path, int flags);
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;
  ~OpenFile();

  // NFS asks the server when a file is opened, where a plain stat may be a minute out of date.
  struct stat status() const;
  std::string read_to_end() const;
  void write_from_start(std::string_view bytes) const;
  void flush() const;
  void close();  // which is when NFS reports the errors of writes

 private:
  template <class Result>
  Result checked(Result result) const;

  fs::path path_;
  int descriptor_;
};

// The rest retry by themselves.

std::optional<struct stat> status_of(const fs::path& path);  // nothing if there is no such file
std::vector<fs::path> entries_of(const fs::path& folder);    // none if there is no such folder
inline bool file_exists(const fs::path& path) { return status_of(path).has_value(); }
inline bool is_folder(const fs::path& path) {
  const auto status = status_of(path);
  return status && S_ISDIR(status->st_mode);
}

// NFS believes for up to a minute that a name is missing, unless its folder is opened meanwhile.
void refresh_folder(const fs::path& folder);

// These give the error, or none if the call has worked, whatever it said.
std::error_code make_folders(const fs::path& folder);  // and those above it
std::error_code link_file(const fs::path& file, const fs::path& name);
std::error_code rename_file(const fs::path& from, const fs::path& to);

// A file, or a folder with its files. Whether it is gone.
bool remove_entry(const fs::path& path);

}  // namespace helmholtz
