// Whole files, and writing them so that a crash leaves either the old one or the new.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace helmholtz {

namespace fs = std::filesystem;

std::string read_file(const fs::path& path);
void write_file(const fs::path& path, std::string_view bytes);

// In the order of their names; none if there is no such folder.
std::vector<fs::path> files_in(const fs::path& folder, std::string_view extension);

// Refuses a path that cannot be a folder of ours.
void make_folder(const fs::path& folder);

// A name beside `path` that no other process, on any host, will use.
fs::path temporary_beside(const fs::path& path);
bool is_temporary(const fs::path& path);

// `write` makes a temporary file, which is flushed to the disk and then renamed. If `previous` is
// given, the file that is replaced lives on there. `path` exists throughout.
void replace_file(const fs::path& path, const std::function<void(const fs::path&)>& write,
                  const fs::path& previous = {});
void replace_file_with(const fs::path& path, std::string_view bytes);

// Has the disk begin on what is written so far, so that the flush at the end has little to wait
// for.
void begin_flushing(const fs::path& path);

}  // namespace helmholtz
