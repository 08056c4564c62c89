/* The instruction sets, and the choice among a routine's builds at run time.
 *
 * A file named *_simd.c is compiled once for each vector instruction set. It names its routines
 * with NT_SIMD_NAME, from vector.h. The routine with the suffix _scalar is their plain twin. */
#ifndef NT_KERNELS_SUPPORT_SIMD_H
#define NT_KERNELS_SUPPORT_SIMD_H

#include "kernels/support/portable.h"

/* From least to most preferred. */
typedef enum nt_simd {
    NT_SIMD_SCALAR,
    NT_SIMD_NEON,
    NT_SIMD_AVX2,
    NT_SIMD_AVX512,
    NT_SIMD_COUNT,
} nt_simd;

/* Indexed by nt_simd, and ended by NULL. */
extern const char *const nt_simd_names[];

bool nt_simd_available(nt_simd simd);
nt_simd nt_simd_best(void);

/* NT_SIMD_DECLARE declares every build of `name`, whose function type is `type`.
 * NT_SIMD_BUILDS is the initialiser of an array of them, indexed by nt_simd. */
#if defined(__x86_64__)
#define NT_SIMD_DECLARE(type, name) type name##_scalar, name##_avx2, name##_avx512
#define NT_SIMD_BUILDS(name)                                                                       \
    { name##_scalar, NULL, name##_avx2, name##_avx512 }
#elif defined(__aarch64__)
#define NT_SIMD_DECLARE(type, name) type name##_scalar, name##_neon
#define NT_SIMD_BUILDS(name)                                                                       \
    { name##_scalar, name##_neon, NULL, NULL }
#else
#define NT_SIMD_DECLARE(type, name) type name##_scalar
#define NT_SIMD_BUILDS(name)                                                                       \
    { name##_scalar, NULL, NULL, NULL }
#endif

#endif
