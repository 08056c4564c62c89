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

/* From these sizes on, writes go past the caches. Below them, the fence after that costs more than
 * it saves. A device waits for a post's fence, but not for a fill's. */
#define NT_BUS_STREAMED_POST_BYTES 16384
#define NT_BUS_STREAMED_FILL_BYTES 4096

/* Copies a multiple of 16 bytes. The device may read a word at any moment, and memcpy does not
 * promise to write it whole. */
static inline void nt_bus_post(void *to, const void *from, size_t bytes) {
#if NT_BUS_HINTS
    const bool streams = bytes >= NT_BUS_STREAMED_POST_BYTES;
    for (size_t i = 0; i < bytes / sizeof(__m128i); ++i) {
        const __m128i quad = _mm_loadu_si128((const __m128i *)from + i);
        if (streams)
            _mm_stream_si128((__m128i *)to + i, quad);
        else
            ((volatile __m128i *)to)[i] = quad;
    }
    if (streams)
        _mm_sfence();
#else
    typedef uint64_t __attribute__((may_alias)) word_pair;
    for (size_t i = 0; i < bytes / sizeof(word_pair); ++i)
        __atomic_store_n((word_pair *)to + i, ((const word_pair *)from)[i], __ATOMIC_RELAXED);
#endif
}

/* Sets words that start on a multiple of 16 bytes, and leaves them out of this core's cache. */
static inline void nt_bus_fill(uint32_t *words, size_t count, uint32_t value) {
    size_t streamed = 0;
#if NT_BUS_HINTS
    if (count * sizeof *words >= NT_BUS_STREAMED_FILL_BYTES) {
        for (; streamed + 4 <= count; streamed += 4)
            _mm_stream_si128((__m128i *)(words + streamed), _mm_set1_epi32((int)value));
        _mm_sfence();
    }
#endif
    for (size_t i = streamed; i < count; ++i)
        words[i] = value;
#if NT_BUS_HINTS
    /* Where a processor has no such instruction, it is a no-op. */
    for (size_t i = streamed; i < count; i += NT_CACHE_LINE / sizeof *words)
        __asm__ volatile("cldemote %0" : : "m"(words[i]) : "memory");
#endif
}

#endif
