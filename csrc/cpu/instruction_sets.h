// Which of the compiled kernels this processor can run.
#pragma once

#include <vector>

#include "api.h"

#if defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#endif

namespace opinsum {

struct InstructionSet {
  const char* name;
  const Kernels* kernels;
};

extern const Kernels avx512_bf16_kernels, avx512_vnni_kernels, avx512_kernels, avx2_kernels, sse2_kernels;
extern const Kernels neon_dotprod_kernels, neon_kernels, portable_kernels;

// Fastest first. The conditions mirror the flags in CMakeLists.txt.
inline std::vector<InstructionSet> supported_instruction_sets() {
#if defined(__x86_64__)
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  const bool avx512 = avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  const bool vnni = avx512 && __builtin_cpu_supports("avx512vnni");
  const bool bf16 = vnni && __builtin_cpu_supports("avx512bf16");
  std::vector<InstructionSet> sets;
  if (bf16) sets.push_back({"avx512_bf16", &avx512_bf16_kernels});
  if (vnni) sets.push_back({"avx512_vnni", &avx512_vnni_kernels});
  if (avx512) sets.push_back({"avx512", &avx512_kernels});
  if (avx2) sets.push_back({"avx2", &avx2_kernels});
  sets.push_back({"sse2", &sse2_kernels});
  return sets;
#elif defined(__aarch64__)
#if defined(__linux__)
  const bool dotprod = getauxval(AT_HWCAP) & HWCAP_ASIMDDP;
#elif defined(__APPLE__)
  const bool dotprod = true;
#else
  const bool dotprod = false;
#endif
  if (dotprod) return {{"neon_dotprod", &neon_dotprod_kernels}, {"neon", &neon_kernels}};
  return {{"neon", &neon_kernels}};
#else
  return {{"portable", &portable_kernels}};
#endif
}

}  // namespace opinsum
