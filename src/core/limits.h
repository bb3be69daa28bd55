#pragma once

#include <cstddef>
#include <string_view>

namespace helmholtz {

constexpr size_t kMaxWidth = 1'000'000;     // values in an example, units in a layer
constexpr size_t kMaxRows = 2'000'000'000;  // examples in a file
constexpr size_t kMaxLayers = 64;
constexpr size_t kMaxRuns = 1'000'000;  // in a study

// Refuses work that cannot fit in memory. `bytes` is real because products of sizes overflow.
void require_memory(double bytes, std::string_view what);

// The same for memory that each worker will need for itself, whereas they share loaded data.
void require_working_memory(double bytes, std::string_view what);
size_t workers_that_fit();  // by the most that has been required so

// While it lives, this process has only its part of the host's and the cgroup's memory.
class MemoryShare {
 public:
  explicit MemoryShare(size_t processes);
  MemoryShare(const MemoryShare&) = delete;
  MemoryShare& operator=(const MemoryShare&) = delete;
  ~MemoryShare();

 private:
  size_t before_;
};

// By this process's affinity, and its cgroup's quota of time.
size_t visible_cores();

}  // namespace helmholtz
