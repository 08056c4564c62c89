/* Asks the processor which instruction sets it has. */
#include "kernels/support/simd.h"

const char *const nt_simd_names[] = {"scalar", "neon", "avx2", "avx512", NULL};

bool nt_simd_available(nt_simd simd) {
    switch (simd) {
#if defined(__x86_64__)
    case NT_SIMD_AVX512:
        return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
               __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("bmi2");
    case NT_SIMD_AVX2:
        return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
               __builtin_cpu_supports("bmi2");
#elif defined(__aarch64__)
    case NT_SIMD_NEON:
#endif
    case NT_SIMD_SCALAR:
        return true;
    default:
        return false;
    }
}

nt_simd nt_simd_best(void) {
    nt_simd best = NT_SIMD_SCALAR;
    for (int simd = 0; simd < NT_SIMD_COUNT; ++simd) {
        if (nt_simd_available((nt_simd)simd))
            best = (nt_simd)simd;
    }
    return best;
}
