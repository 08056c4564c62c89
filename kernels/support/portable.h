/* Spellings that let one header serve C11 host code and CUDA device code. */
#ifndef NT_KERNELS_SUPPORT_PORTABLE_H
#define NT_KERNELS_SUPPORT_PORTABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define NT_BEGIN_C extern "C" {
#define NT_END_C }
#else
#define NT_BEGIN_C
#define NT_END_C
#endif

/* A function that both back ends compile from the same text. */
#ifdef __CUDACC__
#define NT_SHARED static inline __host__ __device__
#else
#define NT_SHARED static inline
#endif

/* For a function whose loops should be compiled for each caller's constants. */
#define NT_ALWAYS_INLINE static inline __attribute__((always_inline))

/* Four bytes of any type. */
typedef uint32_t __attribute__((may_alias)) nt_word;

#define NT_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define NT_CACHE_LINE 64

NT_SHARED size_t nt_divide_up(size_t value, size_t divisor) {
    return (value + divisor - 1) / divisor;
}

NT_SHARED size_t nt_round_up(size_t value, size_t multiple) {
    return nt_divide_up(value, multiple) * multiple;
}

NT_SHARED size_t nt_min_size(size_t a, size_t b) {
    return a < b ? a : b;
}

NT_SHARED uint32_t nt_count_bits(uint32_t word) {
#ifdef __CUDA_ARCH__
    return uint32_t(__popc(word));
#else
    return (uint32_t)__builtin_popcount(word);
#endif
}

/* The position of the lowest set bit, of a word that has one. */
NT_SHARED uint32_t nt_lowest_bit(uint32_t word) {
#ifdef __CUDA_ARCH__
    return uint32_t(__ffs(int(word)) - 1);
#else
    return (uint32_t)__builtin_ctz(word);
#endif
}

NT_SHARED uint32_t nt_highest_bit(uint32_t word) {
#ifdef __CUDA_ARCH__
    return uint32_t(31 - __clz(int(word)));
#else
    return (uint32_t)(31 - __builtin_clz(word));
#endif
}

NT_SHARED size_t nt_max_size(size_t a, size_t b) {
    return a > b ? a : b;
}

/* Unlike fmin and fmax, these are one instruction on x86. Each gives `b` if either is NaN. */
NT_SHARED double nt_lesser(double a, double b) {
    return a < b ? a : b;
}

NT_SHARED double nt_greater(double a, double b) {
    return a > b ? a : b;
}

#endif
