// Preloaded into a baseline, this hides AVX-512 from it. The baselines' own switches are not
// enough: under its AVX2 flag JAX still multiplies matrices with AVX-512. Linux can make CPUID trap
// for one process, and the handler then answers for it.
#include <asm/prctl.h>
#include <cpuid.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace {

bool allow_cpuid(bool allowed) { return syscall(SYS_arch_prctl, ARCH_SET_CPUID, allowed) == 0; }

void answer_cpuid(int signal, siginfo_t* /*info*/, void* context) {
  greg_t* registers = static_cast<ucontext_t*>(context)->uc_mcontext.gregs;
  const char* instruction = nullptr;
  std::memcpy(static_cast<void*>(&instruction), &registers[REG_RIP], sizeof(instruction));
  if (std::memcmp(instruction, "\x0F\xA2", 2) != 0) {
    std::signal(signal, SIG_DFL);  // a real fault, which now repeats
    return;
  }
  const auto leaf = unsigned(registers[REG_RAX]);
  const auto part = unsigned(registers[REG_RCX]);
  unsigned a = 0;
  unsigned b = 0;
  unsigned c = 0;
  unsigned d = 0;
  allow_cpuid(true);
  __cpuid_count(leaf, part, a, b, c, d);
  allow_cpuid(false);
  if (leaf == 7 && part == 0) {
    b &= ~unsigned(bit_AVX512F | bit_AVX512DQ | bit_AVX512IFMA | bit_AVX512CD | bit_AVX512BW |
                   bit_AVX512VL);
    c &= ~unsigned(bit_AVX512VBMI | bit_AVX512VBMI2 | bit_AVX512VNNI | bit_AVX512BITALG |
                   bit_AVX512VPOPCNTDQ);
    d &= ~(0xFU << 22U);  // AVX512-FP16 and AMX
  }
  if (leaf == 7 && part == 1) a &= ~unsigned(bit_AVX512BF16);
  registers[REG_RAX] = a;
  registers[REG_RBX] = b;
  registers[REG_RCX] = c;
  registers[REG_RDX] = d;
  registers[REG_RIP] += 2;
}

[[gnu::constructor]] void start() {
  struct sigaction action {};
  action.sa_sigaction = answer_cpuid;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGSEGV, &action, nullptr);
  if (allow_cpuid(false)) return;
  std::perror("This processor cannot hide AVX-512");
  std::_Exit(1);
}

}  // namespace
