/* A hash set of strings in one block of text. */
#include "graphs/names.h"

#include <stdlib.h>

#include "kernels/support/memory.h"
#include "kernels/support/random.h"

/* The entry that holds the name, or the free one where it belongs. */
static uint32_t *probe(const nt_names *names, const char *text, size_t length) {
    size_t mask = names->table_size - 1;
    for (size_t at = nt_hash(0, text, length) & mask;; at = (at + 1) & mask) {
        uint32_t entry = names->table[at];
        if (!entry || (nt_names_length(names, entry - 1) == length &&
                       memcmp(nt_names_text(names, entry - 1), text, length) == 0))
            return &names->table[at];
    }
}

uint32_t nt_names_find(const nt_names *names, const char *text, size_t length) {
    return names->count ? *probe(names, text, length) - 1 : NT_NO_NAME;
}

static bool grow_table(nt_names *names) {
    size_t size = names->table_size ? 2 * names->table_size : 64;
    uint32_t *table = nt_allocate(size, sizeof *table);
    if (!table)
        return false;
    free(names->table);
    names->table = table;
    names->table_size = size;
    for (uint32_t i = 0; i < names->count; ++i)
        *probe(names, nt_names_text(names, i), nt_names_length(names, i)) = i + 1;
    return true;
}

uint32_t nt_names_add(nt_names *names, const char *text, size_t length) {
    if (3 * (size_t)names->count >= names->table_size && !grow_table(names))
        return NT_NO_NAME;
    uint32_t *entry = probe(names, text, length);
    if (*entry)
        return *entry - 1;
    size_t begin = names->count ? names->start[names->count] : 0;
    size_t end = begin + length + 1;
    if (end > UINT32_MAX || !nt_reserve(&names->text, &names->text_capacity, end, 1) ||
        !nt_reserve(&names->start, &names->start_capacity, (size_t)names->count + 2,
                    sizeof *names->start))
        return NT_NO_NAME;
    memcpy(names->text + begin, text, length);
    names->text[end - 1] = '\0';
    names->start[names->count] = (uint32_t)begin;
    names->start[++names->count] = (uint32_t)end;
    *entry = names->count;
    return names->count - 1;
}

void nt_names_release(nt_names *names) {
    free(names->text);
    free(names->start);
    free(names->table);
    *names = (nt_names){0};
}
