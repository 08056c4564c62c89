/* Writes to memory that a device reads or writes next. A line that is left modified in a core's
 * own cache has to be fetched from there, which costs the device about half a microsecond. */
#ifndef NT_GRAPHS_BACKENDS_BUS_H
#define NT_GRAPHS_BACKENDS_BUS_H

#include "kernels/support/portable.h"

#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
#include <emmintrin.h>
#define NT_BUS_HINTS 1
#else
#define NT_BUS_HINTS 0
#endif

/* Below this, the fence after writing past the caches costs more than that saves. */
#define NT_BUS_STREAMED_BYTES 1024

/* Copies a multiple of 16 bytes. The device may read a word at any moment, and memcpy does not
 * promise to write it whole. */
static inline void nt_bus_post(void *to, const void *from, size_t bytes) {
    typedef uint64_t __attribute__((may_alias)) word_pair;
#if NT_BUS_HINTS
    if (bytes >= NT_BUS_STREAMED_BYTES) {
        for (size_t i = 0; i < bytes / sizeof(__m128i); ++i)
            _mm_stream_si128((__m128i *)to + i, _mm_loadu_si128((const __m128i *)from + i));
        _mm_sfence();
        return;
    }
#endif
    for (size_t i = 0; i < bytes / sizeof(word_pair); ++i)
        __atomic_store_n((word_pair *)to + i, ((const word_pair *)from)[i], __ATOMIC_RELAXED);
}

/* Moves the lines to the shared cache. Where there is no such instruction, it is a no-op. */
static inline void nt_bus_hand_over(const void *start, size_t bytes) {
#if NT_BUS_HINTS
    for (size_t at = 0; at < bytes; at += NT_CACHE_LINE)
        __asm__ volatile("cldemote %0" : : "m"(((const char *)start)[at]) : "memory");
#else
    (void)start;
    (void)bytes;
#endif
}

#endif
