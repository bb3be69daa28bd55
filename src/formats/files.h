// Whole files, and writing them so that a crash leaves either the old one or the new.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/system_calls.h"

namespace helmholtz {

std::string read_file(const fs::path& path);
void write_file(const fs::path& path, std::string_view bytes);

// In the order of their names; none if there is no such folder.
std::vector<fs::path> files_in(const fs::path& folder, std::string_view extension);

// Refuses a path that cannot be a folder of ours.
void make_folder(const fs::path& folder);

// A name beside `path` that no other process, on any host, will use.
fs::path temporary_beside(const fs::path& path);
bool is_temporary(const fs::path& path);

// Removes the temporary files of writers that have died.
void remove_abandoned_files(const fs::path& folder);

// Removes the temporary file that `replace_file` is writing. A signal handler may call it.
void remove_unfinished_file();

// `write` makes a temporary file, which is flushed to the disk and then renamed. If `previous` is
// given, the file that is replaced lives on there. `path` exists throughout.
void replace_file(const fs::path& path, const std::function<void(const fs::path&)>& write,
                  const fs::path& previous = {});
void replace_file_with(const fs::path& path, std::string_view bytes);

// While a fence stands, whatever `replace_file` writes in or below `folder` is drafted in `drafts`
// and renamed from there. Whoever removes `drafts` thus ends this process's writing, wherever it
// has been paused. Behind a fence a `write` that fails may be called again.
class Fence {
 public:
  // `confirm` throws if the right to write has been lost.
  Fence(const fs::path& folder, fs::path drafts, std::function<void()> confirm);
  Fence(const Fence&) = delete;
  Fence& operator=(const Fence&) = delete;
  ~Fence();

  static const Fence* around(const fs::path& path);  // the newest, or null

  const fs::path folder;
  const fs::path drafts;
  const std::function<void()> confirm;
};

// Has the disk begin on what is written so far, so that the flush at the end has little to wait
// for.
void begin_flushing(const fs::path& path);

}  // namespace helmholtz
