#include "formats/files.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <set>

#include "core/clock.h"
#include "core/error.h"
#include "core/host.h"

namespace helmholtz {
namespace {

using WriteFile = std::function<void(const fs::path&)>;

constexpr std::string_view kTemporary = ".partial";

std::atomic<const char*> unfinished_file = nullptr;
std::vector<const Fence*> fences;  // oldest first

// Among processes that share this, a number names one process.
std::string writers_place() {
  const std::string space = process_namespace();
  return host_name() + (space.empty() ? "" : "-") + space;
}

// Its name is .NAME.PLACE.PID.partial. Nothing tells whether a writer elsewhere is alive, and a job
// can be suspended for days.
bool is_abandoned(const fs::path& temporary) {
  constexpr double kWeek = 7 * 24 * 3600;
  const std::string pid = temporary.stem().extension();
  if (pid.size() < 2 || pid.find_first_not_of("0123456789", 1) != std::string::npos) return false;
  if (temporary.stem().stem().string().ends_with("." + writers_place()))
    return !has_process(pid.substr(1));
  const auto status = status_of(temporary);
  return status && calendar_time() - seconds_of(status->st_mtim) > kWeek;
}

// A listing for each file would make a folder of snapshots slower as it grows.
void tidy_once(const fs::path& folder) {
  static std::set<fs::path> tidied;
  if (tidied.size() > 100) tidied.clear();
  if (tidied.insert(fs::absolute(folder / ".")).second) remove_abandoned_files(folder);
}

void throw_if(std::error_code error) {
  if (error) throw std::system_error(error);
}

// Some file systems link only within a folder, or not at all.
void keep_previous(const fs::path& path, const fs::path& previous, const fs::path& spare) {
  remove_entry(spare);
  if (link_file(path, spare)) write_file(spare, read_file(path));
  throw_if(rename_file(spare, previous));
  remove_entry(spare);  // a rename between two names of one file leaves both
}

// Some file systems cannot flush a folder. At worst a power cut then brings the old file back.
void try_flushing(const fs::path& folder) {
  const int descriptor = open(folder.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return;
  fsync(descriptor);
  close(descriptor);
}

void write_and_flush(const fs::path& draft, const WriteFile& write) {
  write(draft);
  OpenFile file(draft, O_RDONLY);
  file.flush();
  file.close();
}

// The system's own words, without the name of a temporary file.
std::string reason_for(const std::exception& error) {
  const auto* system = dynamic_cast<const std::system_error*>(&error);
  return system != nullptr ? system->code().message() : error.what();
}

// Removes the file when it goes out of scope, and offers it to a signal handler until then.
class Draft {
 public:
  explicit Draft(fs::path name) : path(std::move(name)) { unfinished_file = path.c_str(); }
  ~Draft() {
    unlink(path.c_str());
    unfinished_file = nullptr;
  }

  const fs::path path;
};

}  // namespace

std::string read_file(const fs::path& path) {
  try {
    return with_retries([&] { return OpenFile(path, O_RDONLY).read_to_end(); });
  } catch (const std::system_error& error) {
    if (error.code() == std::errc::is_a_directory)
      refuse("{} is a folder, not a file", path.string());
    refuse("{}", error.what());
  }
}

void write_file(const fs::path& path, std::string_view bytes) {
  with_retries([&] {
    OpenFile file(path, O_WRONLY | O_CREAT | O_TRUNC);
    file.write_from_start(bytes);
    file.close();
  });
}

std::vector<fs::path> files_in(const fs::path& folder, std::string_view extension) {
  std::vector<fs::path> files = entries_of(folder);
  std::erase_if(files, [&](const fs::path& file) { return file.extension() != extension; });
  return files;
}

void make_folder(const fs::path& folder) {
  try {
    with_retries([&] {
      throw_if(make_folders(folder));
      if (access(folder.c_str(), W_OK) != 0) throw_if({errno, std::generic_category()});
    });
  } catch (const std::system_error& error) {
    if (error.code() == std::errc::no_space_on_device)
      fail("{}: {}", folder.string(), reason_for(error));
    refuse("cannot use {} as a folder: {}", folder.string(), reason_for(error));
  }
}

fs::path temporary_beside(const fs::path& path) {
  return path.parent_path() / fmt::format(".{}.{}.{}{}", path.filename().string().substr(0, 128),
                                          writers_place(), getpid(), kTemporary);
}

bool is_temporary(const fs::path& path) {
  return path.extension() == kTemporary && path.filename().string().starts_with('.');
}

void remove_abandoned_files(const fs::path& folder) {
  for (const fs::path& entry : entries_of(folder)) {
    if (is_temporary(entry) && is_abandoned(entry)) remove_entry(entry);
  }
}

void remove_unfinished_file() {
  if (const char* path = unfinished_file) unlink(path);
}

void replace_file(const fs::path& path, const WriteFile& write, const fs::path& previous) {
  const Fence* fence = Fence::around(path);
  const auto draft_of = [&](const fs::path& file) {
    return temporary_beside(fence != nullptr ? fence->drafts / file.filename() : file);
  };
  tidy_once(path.parent_path());
  const Draft draft(draft_of(path));
  try {
    if (fence != nullptr) {
      with_retries([&] { write_and_flush(draft.path, write); });
      fence->confirm();
    } else {
      write_and_flush(draft.path, write);
    }
    if (!previous.empty() && status_of(path)) keep_previous(path, previous, draft_of(previous));
    throw_if(rename_file(draft.path, path));
  } catch (const std::exception& error) {
    if (fence != nullptr) fence->confirm();
    if (dynamic_cast<const InputError*>(&error) != nullptr) throw;
    fail("cannot write {}: {}", path.string(), reason_for(error));
  }
  try_flushing(fs::absolute(path).parent_path());
}

void replace_file_with(const fs::path& path, std::string_view bytes) {
  replace_file(path, [&](const fs::path& temporary) { write_file(temporary, bytes); });
}

Fence::Fence(const fs::path& folder, fs::path drafts, std::function<void()> confirm)
    : folder(fs::absolute(folder / "." / "").lexically_normal()),
      drafts(std::move(drafts)),
      confirm(std::move(confirm)) {
  fences.push_back(this);
}

Fence::~Fence() { std::erase(fences, this); }

const Fence* Fence::around(const fs::path& path) {
  const std::string whole = fs::absolute(path).lexically_normal();
  const auto found = std::find_if(fences.rbegin(), fences.rend(), [&](const Fence* fence) {
    return whole.starts_with(fence->folder.string());
  });
  return found == fences.rend() ? nullptr : *found;
}

void begin_flushing(const fs::path& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return;
  sync_file_range(descriptor, 0, 0, SYNC_FILE_RANGE_WRITE);
  // Pages that have reached the disk can serve again, which is quicker than taking fresh ones.
  posix_fadvise(descriptor, 0, 0, POSIX_FADV_DONTNEED);
  close(descriptor);
}

}  // namespace helmholtz
