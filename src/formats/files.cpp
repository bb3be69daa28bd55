#include "formats/files.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <sstream>

#include "core/error.h"
#include "core/host.h"

namespace helmholtz {
namespace {

constexpr std::string_view kTemporary = ".partial";

bool flush_to_disk(const fs::path& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return false;
  const bool flushed = fsync(descriptor) == 0;
  return close(descriptor) == 0 && flushed;
}

void keep_previous(const fs::path& path, const fs::path& previous) {
  const fs::path link = temporary_beside(previous);
  fs::remove(link);
  fs::create_hard_link(path, link);
  fs::rename(link, previous);
  fs::remove(link);  // a rename between two names of one file leaves both
}

}  // namespace

std::string read_file(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) refuse("{}: {}", path.string(), std::strerror(errno));
  if (fs::is_directory(path)) refuse("{} is a folder, not a file", path.string());
  std::ostringstream bytes;
  bytes << file.rdbuf();
  return std::move(bytes).str();
}

void write_file(const fs::path& path, std::string_view bytes) {
  std::ofstream file(path, std::ios::binary);
  file.write(bytes.data(), std::streamsize(bytes.size()));
  file.close();
  if (!file) fail("{}", std::strerror(errno));
}

std::vector<fs::path> files_in(const fs::path& folder, std::string_view extension) {
  std::vector<fs::path> files;
  std::error_code none;
  for (const auto& entry : fs::directory_iterator(folder, none)) {
    if (entry.path().extension() == extension) files.push_back(entry.path());
  }
  std::ranges::sort(files);
  return files;
}

void make_folder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (!error && access(folder.c_str(), W_OK) != 0) error.assign(errno, std::generic_category());
  if (error == std::errc::no_space_on_device) fail("{}: {}", folder.string(), error.message());
  if (error) refuse("cannot use {} as a folder: {}", folder.string(), error.message());
}

fs::path temporary_beside(const fs::path& path) {
  return path.parent_path() /
         fmt::format(".{}.{}.{}{}", path.filename().string(), host_name(), getpid(), kTemporary);
}

bool is_temporary(const fs::path& path) { return path.extension() == kTemporary; }

void replace_file(const fs::path& path, const std::function<void(const fs::path&)>& write,
                  const fs::path& previous) {
  const fs::path temporary = temporary_beside(path);
  std::error_code ignored;
  try {
    write(temporary);
    if (!flush_to_disk(temporary)) fail("{}", std::strerror(errno));
    if (!previous.empty() && fs::exists(path)) keep_previous(path, previous);
    fs::rename(temporary, path);
  } catch (const InputError&) {
    fs::remove(temporary, ignored);
    throw;
  } catch (const std::exception& error) {
    fs::remove(temporary, ignored);
    fail("cannot write {}: {}", path.string(), error.what());
  }
  // Some file systems cannot flush a folder. At worst a power cut then brings the old file back.
  flush_to_disk(fs::absolute(path).parent_path());
}

void begin_flushing(const fs::path& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return;
  sync_file_range(descriptor, 0, 0, SYNC_FILE_RANGE_WRITE);
  close(descriptor);
}

void replace_file_with(const fs::path& path, std::string_view bytes) {
  replace_file(path, [&](const fs::path& temporary) { write_file(temporary, bytes); });
}

}  // namespace helmholtz
