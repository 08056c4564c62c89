/* A radix sort from the highest bits down, so that its parts soon fit the cache. */
#include "runtime/connectome/sort.h"

#include <stdlib.h>
#include <string.h>

#include "kernels/support/memory.h"

#define FEW_ITEMS 40
#define MAX_KEY_DIGITS 18
#define MAX_KEY_BYTES 128

static void sort_few(nt_sort_item *items, size_t count) {
    for (size_t i = 1; i < count; ++i) {
        const nt_sort_item item = items[i];
        size_t at = i;
        for (; at && items[at - 1].key > item.key; --at)
            items[at] = items[at - 1];
        items[at] = item;
    }
}

bool nt_sort_split(nt_sort_item *items, size_t count, nt_sort_item *scratch, size_t *ends) {
    uint64_t differing = 0;
    bool ascending = true;
    for (size_t i = 1; i < count; ++i) {
        differing |= items[i].key ^ items[0].key;
        ascending &= items[i - 1].key <= items[i].key;
    }
    if (ascending)
        return false;
    const int width = 64 - __builtin_clzll(differing);
    const int shift = width > 8 ? width - 8 : 0;
    memset(ends, 0, NT_SORT_PARTS * sizeof *ends);
    for (size_t i = 0; i < count; ++i)
        ++ends[(items[i].key >> shift) % NT_SORT_PARTS];
    for (size_t part = 0, begin = 0; part < NT_SORT_PARTS; ++part) {
        const size_t size = ends[part];
        ends[part] = begin;
        begin += size;
    }
    for (size_t i = 0; i < count; ++i)
        scratch[ends[(items[i].key >> shift) % NT_SORT_PARTS]++] = items[i];
    memcpy(items, scratch, count * sizeof *items);
    return true;
}

void nt_sort(nt_sort_item *items, size_t count, nt_sort_item *scratch) {
    if (count <= FEW_ITEMS) {
        sort_few(items, count);
        return;
    }
    size_t ends[NT_SORT_PARTS];
    if (!nt_sort_split(items, count, scratch, ends))
        return;
    for (size_t part = 0, begin = 0; part < NT_SORT_PARTS; begin = ends[part++]) {
        if (ends[part] - begin > FEW_ITEMS)
            nt_sort(items + begin, ends[part] - begin, scratch);
    }
    sort_few(items, count); /* the small parts, all in one pass */
}

static const char *text_of(const nt_names *names, const void *item) {
    return nt_names_text(names, ((const nt_sort_item *)item)->number);
}

static int by_bytes(const void *left, const void *right, void *names) {
    return strcmp(text_of(names, left), text_of(names, right));
}

/* Compares digits, so that ids of any length keep their order. 7 and 007 go by their bytes. */
static int by_value(const void *left, const void *right, void *ids) {
    const char *a = text_of(ids, left);
    const char *b = text_of(ids, right);
    bool negative = *a == '-';
    if (negative != (*b == '-'))
        return negative ? -1 : 1;
    a += strspn(a, "-0");
    b += strspn(b, "-0");
    size_t a_length = strlen(a);
    size_t b_length = strlen(b);
    int order = a_length == b_length ? strcmp(a, b) : a_length < b_length ? -1 : 1;
    if (!order)
        return by_bytes(left, right, ids);
    return negative ? -order : order;
}

static size_t count_ties(const nt_sort_item *items, size_t count) {
    size_t ties = 1;
    while (ties < count && items[ties].key == items[0].key)
        ++ties;
    return ties;
}

/* For names whose first `depth` bytes are the same. */
static void sort_bytes(const nt_names *names, nt_sort_item *items, size_t count,
                       nt_sort_item *scratch, size_t depth) {
    if (depth == MAX_KEY_BYTES) {
        qsort_r(items, count, sizeof *items, by_bytes, (void *)names);
        return;
    }
    for (size_t i = 0; i < count; ++i) {
        const unsigned char *text = (const unsigned char *)text_of(names, &items[i]);
        const size_t length = nt_names_length(names, items[i].number);
        uint64_t key = 0;
        for (size_t at = depth; at < depth + sizeof key; ++at)
            key = key << 8 | (at < length ? text[at] : 0);
        items[i].key = key;
    }
    nt_sort(items, count, scratch);
    for (size_t first = 0, ties = 0; first < count; first += ties) {
        ties = count_ties(items + first, count - first);
        if (ties > 1)
            sort_bytes(names, items + first, ties, scratch, depth + sizeof items->key);
    }
}

/* False unless the id is an integer. Those with too many digits share the first or last key. */
static bool value_key(const char *id, uint64_t *key) {
    const bool negative = *id == '-';
    const char *c = id + negative;
    uint64_t value = 0;
    size_t digits = 0;
    for (; *c >= '0' && *c <= '9'; ++c) {
        digits += digits || *c != '0';
        value = digits <= MAX_KEY_DIGITS ? 10 * value + (uint64_t)(*c - '0') : INT64_MAX;
    }
    *key = negative ? INT64_MAX - value : (uint64_t)INT64_MAX + 1 + value;
    return !*c && c != id + negative;
}

static bool sort_integers(const nt_names *ids, nt_sort_item *items, nt_sort_item *scratch) {
    for (uint32_t i = 0; i < ids->count; ++i) {
        if (!value_key(nt_names_text(ids, i), &items[i].key))
            return false;
    }
    nt_sort(items, ids->count, scratch);
    for (size_t first = 0, ties = 0; first < ids->count; first += ties) {
        ties = count_ties(items + first, ids->count - first);
        if (ties > 1)
            qsort_r(items + first, ties, sizeof *items, by_value, (void *)ids);
    }
    return true;
}

static uint32_t *order_names(const nt_names *names, bool may_be_integers) {
    nt_sort_item *items = nt_allocate(2 * (size_t)names->count, sizeof *items);
    if (!items)
        return NULL;
    for (uint32_t i = 0; i < names->count; ++i)
        items[i].number = i;
    if (!may_be_integers || !sort_integers(names, items, items + names->count))
        sort_bytes(names, items, names->count, items + names->count, 0);
    uint32_t *order = nt_allocate(names->count, sizeof *order);
    for (uint32_t i = 0; order && i < names->count; ++i)
        order[i] = items[i].number;
    free(items);
    return order;
}

uint32_t *nt_order_by_bytes(const nt_names *names) {
    return order_names(names, false);
}

uint32_t *nt_order_ids(const nt_names *ids) {
    return order_names(ids, true);
}
