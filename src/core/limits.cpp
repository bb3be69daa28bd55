#include "core/limits.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>

#include "core/error.h"

namespace helmholtz {

void require_memory(double bytes, std::string_view what) {
  double available = double(sysconf(_SC_PHYS_PAGES)) * double(sysconf(_SC_PAGESIZE));
  if (rlimit limit{}; getrlimit(RLIMIT_AS, &limit) == 0) {
    available = std::min(available, double(limit.rlim_cur));
  }
  if (bytes > available) {
    refuse("{} would need {:.1f} GB of memory, and there are {:.1f} GB", what, bytes / 1e9,
           available / 1e9);
  }
}

}  // namespace helmholtz
