// Checks of the shapes and ranges that a kernel relies on. They are made only in the test builds.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include "core/matrix.h"

#ifdef HELMHOLTZ_CHECKS
#define HELMHOLTZ_ASSERT(condition)                                                              \
  ((condition) ? void()                                                                          \
               : (std::fprintf(stderr, "%s:%d: not true: %s\n", __FILE__, __LINE__, #condition), \
                  std::abort()))
#else
#define HELMHOLTZ_ASSERT(condition) static_cast<void>(sizeof(condition))
#endif

namespace helmholtz {

inline bool starts_line(const void* address) {
  return reinterpret_cast<uintptr_t>(address) % (kLine * sizeof(float)) == 0;
}
inline bool is_padded(ConstView matrix) {
  return starts_line(matrix.data) && matrix.stride % kLine == 0;
}

// Both must also be fit for a kernel.
inline bool same_shape(ConstView a, ConstView b) {
  return a.rows == b.rows && a.cols == b.cols && is_padded(a) && is_padded(b);
}

}  // namespace helmholtz
