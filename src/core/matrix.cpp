#include "core/matrix.h"

#include <sys/mman.h>

#include <new>

namespace helmholtz {

// Large arrays ask for huge pages, which spare most page faults and most misses of the TLB.
void* allocate_lines(size_t bytes) {
  constexpr size_t kHugePage = size_t{1} << 21U;
  const bool large = bytes >= kHugePage;
  void* memory = nullptr;
  if (posix_memalign(&memory, large ? kHugePage : kLine * sizeof(float), bytes) != 0)
    throw std::bad_alloc();
  if (large) madvise(memory, bytes, MADV_HUGEPAGE);
  return memory;
}

}  // namespace helmholtz
