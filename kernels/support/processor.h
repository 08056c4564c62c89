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
/* Both have the inexact flag up already, since raising a flag stalls some processors. */
#define NT_FLOAT_EXACT 0x1fa0U
#define NT_FLOAT_FLUSH 0x9fe0U
#define NT_FLOAT_FLAGS 0x3fU

static inline void nt_spin_pause(void) {
    __builtin_ia32_pause();
}

static inline nt_float_mode nt_float_mode_get(void) {
    return __builtin_ia32_stmxcsr();
}

static inline void nt_float_mode_set(nt_float_mode mode) {
    __builtin_ia32_ldmxcsr((unsigned)mode);
}
#elif defined(__aarch64__)
#define NT_FLOAT_EXACT 0U
#define NT_FLOAT_FLUSH (1U << 24)
#define NT_FLOAT_FLAGS 0U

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
#define NT_FLOAT_FLAGS 0U

static inline void nt_spin_pause(void) {}

static inline nt_float_mode nt_float_mode_get(void) {
    return NT_FLOAT_EXACT;
}

static inline void nt_float_mode_set(nt_float_mode mode) {
    (void)mode;
}
#endif

/* A mode also holds the flags that past arithmetic has raised, which make no difference. */
static inline bool nt_float_modes_differ(nt_float_mode a, nt_float_mode b) {
    return (a | NT_FLOAT_FLAGS) != (b | NT_FLOAT_FLAGS);
}

/* Returns the mode that it replaced. */
static inline nt_float_mode nt_float_mode_swap(nt_float_mode mode) {
    nt_float_mode old = nt_float_mode_get();
    if (nt_float_modes_differ(old, mode))
        nt_float_mode_set(mode);
    return old;
}

#endif
