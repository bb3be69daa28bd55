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

}  // namespace helmholtz
