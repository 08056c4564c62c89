/* Walks records by their key tables, and lists what they hold. */
#include "runtime/config/entries.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/support/random.h"
#include "runtime/config/record.h"
#include "runtime/connectome/source.h"

static const char *joined(nt_entries *entries, const char *prefix, const char *name) {
    const char *path = nt_pool_format(&entries->pool, "%s%s%s", prefix, *prefix ? "." : "", name);
    entries->exhausted |= !path;
    return path ? path : "";
}

void nt_entries_add(nt_entries *entries, const char *path, nt_entry entry) {
    const uint32_t next = entries->paths.count;
    const uint32_t number =
        nt_reserve(&entries->items, &entries->capacity, (size_t)next + 1, sizeof entry)
            ? nt_names_add(&entries->paths, path, strlen(path))
            : NT_NO_NAME;
    entries->exhausted |= number == NT_NO_NAME;
    if (number == next)
        entries->items[number] = entry;
}

static uint64_t digest_of(uint64_t digest, const nt_key *key, const nt_value *value) {
    switch (key->type) {
    case NT_KEY_NUMBER:
        return nt_hash(digest, &value->number, sizeof value->number);
    case NT_KEY_TEXT:
    case NT_KEY_SOURCE:
    case NT_KEY_CHANNEL:
    case NT_KEY_FORMULA:
        return nt_hash_text(digest, value->text);
    default:
        return nt_hash(digest, &value->integer, sizeof value->integer);
    }
}

/* Adds a list of single values, or a tree, as one entry. */
static void add_compound(nt_entries *entries, const char *path, const nt_key *key,
                         const nt_value *value, nt_entry entry) {
    char *text = NULL;
    size_t length = 0;
    FILE *to = open_memstream(&text, &length);
    if (!to) {
        entries->exhausted = true;
        return;
    }
    if (key->type == NT_KEY_TREE)
        nt_tree_print(value->data, to);
    for (size_t i = 0; value->items && i < value->count; ++i) {
        fprintf(to, "%s%s", i ? ", " : value->count > 1 ? "[" : "", value->items[i].text);
        entry.digest = digest_of(entry.digest, key, &value->items[i]);
    }
    if (key->type != NT_KEY_TREE && value->count != 1)
        fputs(value->count ? "]" : "[]", to);
    entry.text = fclose(to) == 0 ? nt_pool_text(&entries->pool, text, length) : NULL;
    entries->exhausted |= !entry.text;
    if (entry.text && !value->count)
        entry.digest = nt_hash_text(0, entry.text);
    free(text);
    nt_entries_add(entries, path, entry);
}

/* A plugin's parameters have no table, but are still worth a line each. */
static void add_parameters(nt_entries *entries, const char *path, const nt_key *key,
                           const nt_tree *map, nt_entry entry) {
    nt_entries_add(entries, path, entry);
    for (size_t i = 0; map->kind == NT_TREE_MAP && i < map->count; ++i) {
        entry.place = map->items[i]->place;
        add_compound(entries, joined(entries, path, map->keys[i]->text), key,
                     &(nt_value){.data = map->items[i]}, entry);
    }
}

static void add_value(nt_entries *entries, const char *path, const nt_key *key,
                      const nt_value *value) {
    nt_entry entry = {.flags = key->flags, .given = value->given, .place = value->place};
    if (value->items && (key->type == NT_KEY_RECORD || key->flags & NT_KEY_NAMED)) {
        nt_entries_add(entries, path, entry);
        for (size_t i = 0; i < value->count; ++i) {
            char number[24];
            snprintf(number, sizeof number, "%zu", i);
            const nt_value *item = &value->items[i];
            add_value(entries, joined(entries, path, item->name ? item->name : number), key, item);
        }
    } else if (key->type == NT_KEY_TREE && key->flags & NT_KEY_LIVE && value->data) {
        add_parameters(entries, path, key, value->data, entry);
    } else if (value->items || (key->type == NT_KEY_TREE && value->data)) {
        add_compound(entries, path, key, value, entry);
    } else {
        entry.text = value->text;
        entry.digest = value->text ? digest_of(0, key, value) : 0;
        nt_entries_add(entries, path, entry);
        if (key->type == NT_KEY_RECORD && value->data)
            nt_entries_add_record(entries, path, key->table, value->data);
    }
}

void nt_entries_add_record(nt_entries *entries, const char *prefix, const nt_key_table *table,
                           const void *record) {
    for (const nt_key *key = table->keys; key < table->keys + table->count; ++key) {
        const nt_value *value = nt_record_value((void *)record, key);
        if (key->type == NT_KEY_CONNECTOME)
            nt_entries_add_record(entries, prefix, &nt_connectome_keys, value->data);
        else if (key->flags & NT_KEY_SECTION)
            nt_entries_add(
                entries, joined(entries, prefix, key->name),
                (nt_entry){.flags = key->flags, .given = value->given, .place = value->place});
        else
            add_value(entries, joined(entries, prefix, key->name), key, value);
    }
}

const char *nt_entries_add_node(nt_entries *entries, const char *name, const char *op,
                                nt_place place) {
    const char *path = joined(entries, "nodes", name);
    nt_entries_add(entries, path, (nt_entry){.given = true, .place = place});
    nt_entries_add(entries, joined(entries, path, "op"),
                   (nt_entry){op, nt_hash_text(0, op), 0, true, place});
    return path;
}

const nt_entry *nt_entries_find(const nt_entries *entries, const char *path) {
    const uint32_t number = nt_names_find(&entries->paths, path, strlen(path));
    return number == NT_NO_NAME ? NULL : &entries->items[number];
}

/* Whether a key is given counts too, since an op may refuse one that goes with another. */
uint64_t nt_entries_structure(const nt_entries *entries) {
    uint64_t digest = 0;
    for (uint32_t i = 0; i < entries->paths.count; ++i) {
        const nt_entry *entry = &entries->items[i];
        if (!(entry->flags & NT_KEY_LIVE))
            digest = nt_hash_text(nt_mix(digest + entry->digest) + entry->given,
                                  nt_names_text(&entries->paths, i));
        else if (entry->flags & NT_KEY_PLANNED && entry->given)
            digest = nt_hash_text(digest, nt_names_text(&entries->paths, i));
    }
    return digest;
}

void nt_entries_release(nt_entries *entries) {
    nt_names_release(&entries->paths);
    free(entries->items);
    nt_pool_release(&entries->pool);
    *entries = (nt_entries){0};
}
