/* Processor controls: the clock, the spin hint, and the floating-point mode. */
#ifndef NT_KERNELS_SUPPORT_PROCESSOR_H
#define NT_KERNELS_SUPPORT_PROCESSOR_H

#include <time.h>

#include "kernels/support/portable.h"

#define NT_SECOND_NS INT64_C(1000000000)
#define NT_MILLISECOND_NS INT64_C(1000000)
#define NT_MICROSECOND_NS INT64_C(1000)

static inline int64_t nt_now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * NT_SECOND_NS + now.tv_nsec;
}

/* A host built with -ffast-math flushes subnormals for the whole process, and one that traps
 * would stop in a vector's unused lanes. So kernels run in a mode of our own. */
typedef uint64_t nt_float_mode;

#if defined(__x86_64__)
#define NT_FLOAT_EXACT 0x1f80U
#define NT_FLOAT_FLUSH 0x9fc0U

static inline void nt_spin_pause(void) {
    __builtin_ia32_pause();
}

static inline nt_float_mode nt_float_mode_get(void) {
    const unsigned sticky_flags = 0x3f;
    return __builtin_ia32_stmxcsr() & ~sticky_flags;
}

static inline void nt_float_mode_set(nt_float_mode mode) {
    __builtin_ia32_ldmxcsr((unsigned)mode);
}
#elif defined(__aarch64__)
#define NT_FLOAT_EXACT 0U
#define NT_FLOAT_FLUSH (1U << 24)

static inline void nt_spin_pause(void) {
    __asm__ volatile("yield");
}

static inline nt_float_mode nt_float_mode_get(void) {
    nt_float_mode mode = 0;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
}

static inline void nt_float_mode_set(nt_float_mode mode) {
    __asm__ volatile("msr fpcr, %0" : : "r"(mode) : "memory");
}
#else
#define NT_FLOAT_EXACT 0U
#define NT_FLOAT_FLUSH 0U

static inline void nt_spin_pause(void) {}

static inline nt_float_mode nt_float_mode_get(void) {
    return NT_FLOAT_EXACT;
}

static inline void nt_float_mode_set(nt_float_mode mode) {
    (void)mode;
}
#endif

/* Returns the mode that it replaced. */
static inline nt_float_mode nt_float_mode_swap(nt_float_mode mode) {
    nt_float_mode old = nt_float_mode_get();
    if (old != mode)
        nt_float_mode_set(mode);
    return old;
}

#endif
