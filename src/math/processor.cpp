#include "math/processor.h"

#include <cblas.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <hwy/highway.h>
#include <hwy/targets.h>

#if HWY_ARCH_X86
#include <pmmintrin.h>
#endif

#include "core/error.h"
#include "core/text.h"

namespace helmholtz {
namespace {

const std::vector<int64_t>& all_targets() {
  static const std::vector<int64_t> kTargets = hwy::SupportedAndGeneratedTargets();
  return kTargets;
}

std::string name_of(int64_t target) {
  return target == HWY_AVX3 ? "avx512" : lower_case(hwy::TargetName(target));
}

int64_t& chosen_target() {
  static int64_t target = all_targets().front();
  return target;
}

}  // namespace

std::vector<std::string> instruction_sets() {
  std::vector<std::string> names;
  for (const int64_t target : all_targets()) names.push_back(name_of(target));
  return names;
}

std::string instruction_set() { return name_of(chosen_target()); }

void use_instruction_set(std::string_view name) {
  for (const int64_t target : all_targets()) {
    if (name_of(target) != name) continue;
    chosen_target() = target;
    hwy::SetSupportedTargetsForTest(target);
    return;
  }
  refuse("the instruction set '{}' is not among this processor's: {}", excerpt(name),
         fmt::join(instruction_sets(), ", "));
}

std::string blas_kernel() { return openblas_get_corename(); }

void prepare_processor() {
  if (openblas_get_num_threads() > 1) openblas_set_num_threads(1);  // which may start its threads
#if HWY_ARCH_X86
  _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON);
  _MM_SET_DENORMALS_ZERO_MODE(_MM_DENORMALS_ZERO_ON);
#endif
}

}  // namespace helmholtz
