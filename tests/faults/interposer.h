// Stands between a program and the C library's calls on files. Whatever is linked with
// interposer.cpp defines the functions below, and so decides what the program meets.
#pragma once

#include <dlfcn.h>

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace interposer {

struct Call {
  std::string_view
      name;             // open, create, read, write, flush, stat, list, mkdir, link, rename, remove
  std::string path;     // absolute; for link and rename, the new name
  int descriptor = -1;  // for read, write and flush
};

// `real` makes the call. Both return a negative number, and set errno, if it fails.
int64_t on_call(const Call& call, const std::function<int64_t()>& real);

void on_listing(const std::string& folder, std::vector<std::string>& names);

// The file that a C++ stream opens in place of this one.
std::string stream_path(const std::string& path);

std::string host_name();  // empty for the real one

template <class Function>
Function* next(Function* /*ours*/, const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace interposer

// The C library's own function of this name.
#define REAL(name)                                           \
  ([] {                                                      \
    static const auto kReal = interposer::next(name, #name); \
    return kReal;                                            \
  }())
