// What the arithmetic runs on.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace helmholtz {

// Those that both this processor and this build have, best first.
std::vector<std::string> instruction_sets();
std::string instruction_set();
void use_instruction_set(std::string_view name);

std::string blas_kernel();

// Keeps OpenBLAS on one thread, since its results change with the number, and makes this thread
// treat denormal numbers as zero: the moments of idle weights decay into them, and each costs a
// hundred cycles.
void prepare_processor();

}  // namespace helmholtz
