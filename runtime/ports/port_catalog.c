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

bool nt_ports_alike(const nt_port_info *a, const nt_port_info *b) {
    bool alike = a->kind == b->kind && a->type == b->type && a->size == b->size &&
                 a->streams == b->streams && a->input_kind == b->input_kind &&
                 a->indices == b->indices && a->steps == b->steps;
    for (size_t i = 0; alike && a->columns && b->columns && i < nt_port_channels(a); ++i)
        alike = same_text(a->columns[i], b->columns[i]);
    return alike;
}

static bool copy_text(nt_pool *pool, const char **text) {
    if (!*text)
        return true;
    *text = nt_pool_text(pool, *text, strlen(*text));
    return *text;
}

const nt_port_info *nt_port_catalog_keep(nt_port_catalog *catalog, const nt_port_info *info) {
    nt_catalog_entry *first = nt_name_map_find(&catalog->entries, info->name, strlen(info->name));
    for (const nt_catalog_entry *entry = first; entry; entry = entry->next) {
        const nt_port_info *known = &entry->info;
        if (same_text(known->node, info->node) && !known->columns == !info->columns &&
            nt_ports_alike(known, info))
            return known;
    }
    nt_pool *pool = &catalog->pool;
    const size_t count = info->columns ? nt_port_channels(info) : 0;
    nt_catalog_entry *entry = nt_pool_take(pool, 1, sizeof *entry);
    const char **columns = nt_pool_take(pool, count, sizeof *columns);
    if (!entry || !columns)
        return NULL;
    *entry = (nt_catalog_entry){first ? first->next : NULL, *info};
    entry->info.columns = count ? columns : NULL;
    bool copied = copy_text(pool, &entry->info.name) && copy_text(pool, &entry->info.node);
    for (size_t i = 0; copied && i < count; ++i) {
        columns[i] = info->columns[i];
        copied = copy_text(pool, &columns[i]);
    }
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
