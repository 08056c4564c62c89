/* Seeded random numbers and hashes, the same on every platform. */
#ifndef NT_KERNELS_SUPPORT_RANDOM_H
#define NT_KERNELS_SUPPORT_RANDOM_H

#include <string.h>

#include "kernels/support/portable.h"

/* The SplitMix64 finaliser. The macro changes `x`, which may be a vector. */
#define NT_MIX(x)                                                                                  \
    ((x) = ((x) ^ ((x) >> 30)) * UINT64_C(0xbf58476d1ce4e5b9),                                     \
     (x) = ((x) ^ ((x) >> 27)) * UINT64_C(0x94d049bb133111eb), (x) ^ ((x) >> 31))

NT_SHARED uint64_t nt_mix(uint64_t x) {
    return NT_MIX(x);
}

/* The state after so many draws. */
NT_SHARED uint64_t nt_random_skip(uint64_t state, uint64_t draws) {
    return state + draws * UINT64_C(0x9e3779b97f4a7c15);
}

/* Any value is a good `state`. */
NT_SHARED uint64_t nt_random_next(uint64_t *state) {
    *state = nt_random_skip(*state, 1);
    return nt_mix(*state);
}

/* In [0, 1). */
NT_SHARED double nt_random_unit(uint64_t *state) {
    return (double)(nt_random_next(state) >> 11) * 0x1p-53;
}

/* Folds bytes into `hash`. Not for secrets. */
static inline uint64_t nt_hash(uint64_t hash, const void *data, size_t size) {
    const unsigned char *bytes = (const unsigned char *)data;
    uint64_t word = 0;
    hash += size + UINT64_C(0x9e3779b97f4a7c15);
    for (; size >= sizeof word; size -= sizeof word, bytes += sizeof word) {
        memcpy(&word, bytes, sizeof word);
        hash = nt_mix(hash ^ word);
    }
    for (word = 0; size; --size)
        word = word << 8 | bytes[size - 1];
    return nt_mix(hash ^ word);
}

static inline uint64_t nt_hash_text(uint64_t hash, const char *text) {
    return nt_hash(hash, text, strlen(text));
}

#endif
