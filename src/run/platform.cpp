#include "run/platform.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "core/error.h"
#include "formats/checksum.h"
#include "formats/files.h"
#include "math/processor.h"

namespace helmholtz {

void agree_on_instruction_set(const Team& world) {
  std::vector<std::string> own = instruction_sets();
  own.erase(own.begin(), std::ranges::find(own, instruction_set()));  // which the user may have set
  const std::vector<std::string> offered = world.from_leader([&] { return own; });
  std::vector<double> lacking(offered.size());
  for (size_t i = 0; i < offered.size(); ++i) lacking[i] = std::ranges::count(own, offered[i]) == 0;
  world.take_maxima(lacking);
  const auto common = size_t(std::ranges::find(lacking, 0) - lacking.begin());
  if (common < offered.size() && offered[common] != own[0]) use_instruction_set(offered[common]);
}

std::string platforms_of(const Team& team) {
  static const uint32_t kBuild = checksum(read_file("/proc/self/exe"));
  const std::string own = fmt::format("helmholtz {}, build {:08x}, {}, OpenBLAS {}",
                                      HELMHOLTZ_VERSION, kBuild, instruction_set(), blas_kernel());
  const std::vector<double> kinds = team.gather(std::array{double(checksum(own))});
  std::map<double, size_t> first_rank;
  for (size_t rank = 0; rank < kinds.size(); ++rank) first_rank.emplace(kinds[rank], rank);
  std::set<std::string> all;
  for (const auto& [kind, rank] : first_rank) {
    std::string theirs = own;
    team.broadcast(theirs, rank);
    all.insert(theirs);
  }
  return fmt::format("{}", fmt::join(all, " and "));
}

}  // namespace helmholtz
