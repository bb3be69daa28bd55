#include "core/host.h"

#include <unistd.h>

#include <array>
#include <cstdlib>

namespace helmholtz {

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace helmholtz
