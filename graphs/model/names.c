/* A hash set of strings in one block of text. */
#include "graphs/model/names.h"

#include <stdlib.h>

#include "kernels/support/memory.h"
#include "kernels/support/random.h"

#define NAMES_AT_ONCE 64
#define COMPARED_AT_ONCE 32 /* bytes that memcmp may read, however short the name */

static uint32_t hash_of(nt_name name) {
    return (uint32_t)nt_hash(0, name.text, name.length);
}

/* NT_NO_NAME for a free entry. */
static uint32_t number_in(uint64_t entry) {
    return (uint32_t)entry - 1;
}

/* From `at` on, the first entry that is free or has this hash. */
static size_t skip_others(const nt_names *names, size_t at, uint32_t hash) {
    const size_t mask = names->table_size - 1;
    for (at &= mask; names->table[at] && names->table[at] >> 32 != hash;)
        at = (at + 1) & mask;
    return at;
}

/* The entry that holds the name, or the free one where it belongs. */
static uint64_t *probe(const nt_names *names, nt_name name, uint32_t hash) {
    for (size_t at = hash;; ++at) {
        at = skip_others(names, at, hash);
        const uint32_t number = number_in(names->table[at]);
        if (number == NT_NO_NAME ||
            (nt_names_length(names, number) == name.length &&
             memcmp(nt_names_text(names, number), name.text, name.length) == 0))
            return &names->table[at];
    }
}

uint32_t nt_names_find(const nt_names *names, const char *text, size_t length) {
    const nt_name name = {text, length};
    return names->count ? number_in(*probe(names, name, hash_of(name))) : NT_NO_NAME;
}

bool nt_names_reserve(nt_names *names, size_t count) {
    if (2 * count < names->table_size)
        return true;
    size_t size = 32;
    while (size <= 2 * count)
        size *= 2;
    uint64_t *table = nt_allocate(size, sizeof *table);
    if (!table)
        return false;
    for (size_t old = 0; old < names->table_size; ++old) {
        if (!names->table[old])
            continue;
        size_t at = names->table[old] >> 32 & (size - 1);
        while (table[at])
            at = (at + 1) & (size - 1);
        table[at] = names->table[old];
    }
    free(names->table);
    names->table = table;
    names->table_size = size;
    return true;
}

/* As nt_reserve, but in the huge pages that suit an array which is read at random. */
static bool grow(void *array, size_t *capacity, size_t needed, size_t size) {
    if (needed <= *capacity)
        return true;
    const size_t grown = nt_max_size(needed, 2 * *capacity);
    void *moved = nt_allocate(grown, size);
    if (!moved)
        return false;
    void *old = NULL;
    memcpy(&old, array, sizeof old);
    if (old)
        memcpy(moved, old, *capacity * size);
    free(old);
    memcpy(array, &moved, sizeof moved);
    *capacity = grown;
    return true;
}

/* The table has room for it. */
static uint32_t add_hashed(nt_names *names, nt_name name, uint32_t hash) {
    uint64_t *entry = probe(names, name, hash);
    if (*entry)
        return number_in(*entry);
    size_t begin = names->count ? names->start[names->count] : 0;
    size_t end = begin + name.length + 1;
    if (end > UINT32_MAX || !grow(&names->text, &names->text_capacity, end, 1) ||
        !grow(&names->start, &names->start_capacity, (size_t)names->count + 2,
              sizeof *names->start))
        return NT_NO_NAME;
    memcpy(names->text + begin, name.text, name.length);
    names->text[end - 1] = '\0';
    names->start[names->count] = (uint32_t)begin;
    names->start[++names->count] = (uint32_t)end;
    *entry = (uint64_t)hash << 32 | names->count;
    return names->count - 1;
}

uint32_t nt_names_add(nt_names *names, const char *text, size_t length) {
    const nt_name name = {text, length};
    if (!nt_names_reserve(names, (size_t)names->count + 1))
        return NT_NO_NAME;
    return add_hashed(names, name, hash_of(name));
}

/* A look-up reads an entry, then a start, then the text. Each pass fetches one of these for all. */
static bool add_some(nt_names *names, const nt_name *added, size_t count, uint32_t *numbers) {
    uint32_t hashes[NAMES_AT_ONCE];
    for (size_t i = 0; i < count; ++i) {
        hashes[i] = hash_of(added[i]);
        __builtin_prefetch(&names->table[hashes[i] & (names->table_size - 1)]);
    }
    for (size_t i = 0; i < count; ++i) {
        numbers[i] = number_in(names->table[skip_others(names, hashes[i], hashes[i])]);
        if (numbers[i] != NT_NO_NAME)
            __builtin_prefetch(&names->start[numbers[i]]);
    }
    for (size_t i = 0; i < count; ++i) {
        if (numbers[i] == NT_NO_NAME)
            continue;
        const size_t begin = names->start[numbers[i]];
        __builtin_prefetch(names->text + begin);
        __builtin_prefetch(names->text +
                           nt_min_size(begin + COMPARED_AT_ONCE, names->text_capacity));
    }
    for (size_t i = 0; i < count; ++i) {
        numbers[i] = add_hashed(names, added[i], hashes[i]);
        if (numbers[i] == NT_NO_NAME)
            return false;
    }
    return true;
}

bool nt_names_add_many(nt_names *names, const nt_name *added, size_t count, uint32_t *numbers) {
    for (size_t first = 0; first < count; first += NAMES_AT_ONCE) {
        const size_t some = nt_min_size(count - first, NAMES_AT_ONCE);
        if (!nt_names_reserve(names, names->count + some) ||
            !add_some(names, added + first, some, numbers + first))
            return false;
    }
    return true;
}

void nt_names_release(nt_names *names) {
    free(names->text);
    free(names->start);
    free(names->table);
    *names = (nt_names){0};
}
