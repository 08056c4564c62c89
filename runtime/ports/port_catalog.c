/* Compares and copies descriptions of ports. */
#include "runtime/ports/port_catalog.h"

#include <string.h>

typedef struct nt_catalog_entry nt_catalog_entry;
struct nt_catalog_entry {
    nt_catalog_entry *next; /* of the same name */
    nt_port_info info;
};

static bool same_text(const char *a, const char *b) {
    return a && b ? strcmp(a, b) == 0 : a == b;
}

static bool same_names(const char *const *a, const char *const *b, size_t count) {
    bool same = !a == !b;
    for (size_t i = 0; same && a && b && i < count; ++i)
        same = same_text(a[i], b[i]);
    return same;
}

bool nt_ports_alike(const nt_port_info *a, const nt_port_info *b) {
    return a->kind == b->kind && a->type == b->type && a->size == b->size &&
           a->streams == b->streams && a->input_kind == b->input_kind && a->indices == b->indices &&
           a->steps == b->steps &&
           (!a->columns || !b->columns || same_names(a->columns, b->columns, nt_port_channels(a)));
}

static bool copy_text(nt_pool *pool, const char **text) {
    if (!*text)
        return true;
    *text = nt_pool_text(pool, *text, strlen(*text));
    return *text;
}

static bool copy_names(nt_pool *pool, const char *const **names, size_t count) {
    if (!*names)
        return true;
    const char **copy = nt_pool_take(pool, count, sizeof *copy);
    bool copied = copy;
    for (size_t i = 0; copied && i < count; ++i) {
        copy[i] = (*names)[i];
        copied = copy_text(pool, &copy[i]);
    }
    *names = copy;
    return copied;
}

const nt_port_info *nt_port_catalog_keep(nt_port_catalog *catalog, const nt_port_info *info) {
    nt_catalog_entry *first = nt_name_map_find(&catalog->entries, info->name, strlen(info->name));
    for (const nt_catalog_entry *entry = first; entry; entry = entry->next) {
        const nt_port_info *known = &entry->info;
        if (same_text(known->node, info->node) && !known->columns == !info->columns &&
            nt_ports_alike(known, info) &&
            (!(known->names || info->names) ||
             same_names(known->names, info->names, nt_port_channels(info))))
            return known;
    }
    nt_pool *pool = &catalog->pool;
    const size_t count = info->columns || info->names ? nt_port_channels(info) : 0;
    nt_catalog_entry *entry = nt_pool_take(pool, 1, sizeof *entry);
    if (!entry)
        return NULL;
    *entry = (nt_catalog_entry){first ? first->next : NULL, *info};
    const bool copied = copy_text(pool, &entry->info.name) && copy_text(pool, &entry->info.node) &&
                        copy_names(pool, &entry->info.columns, count) &&
                        copy_names(pool, &entry->info.names, count);
    if (!copied || !nt_name_map_add(&catalog->entries, info->name, entry))
        return NULL;
    if (first)
        first->next = entry;
    return &entry->info;
}

void nt_port_catalog_release(nt_port_catalog *catalog) {
    nt_name_map_release(&catalog->entries);
    nt_pool_release(&catalog->pool);
}
