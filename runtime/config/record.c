/* Walks a key table and a tree side by side. */
#include "runtime/config/record.h"

#include <stdio.h>
#include <string.h>

#include "graphs/model/suggest.h"
#include "runtime/connectome/source.h"
#include "runtime/formats/formula.h"

static bool knows_key(const nt_key_table *table, const char *name, nt_suggestion *suggestion) {
    for (size_t i = 0; i < table->count; ++i) {
        const nt_key *key = &table->keys[i];
        if (key->type == NT_KEY_CONNECTOME ? knows_key(&nt_connectome_keys, name, suggestion)
                                           : strcmp(key->name, name) == 0)
            return true;
        if (key->type != NT_KEY_CONNECTOME)
            nt_suggestion_offer(suggestion, key->name);
    }
    return false;
}

static bool knows_section(const nt_subject *subject, const char *name, nt_suggestion *suggestion) {
    for (const nt_op *const *op = subject->sections; op && *op; ++op) {
        if (strcmp((*op)->name, name) == 0)
            return true;
        nt_suggestion_offer(suggestion, (*op)->name);
    }
    return false;
}

static bool check_known(const nt_reader *reader, const nt_key_table *table, const nt_tree *map,
                        const nt_subject *subject) {
    for (size_t i = 0; i < map->count; ++i) {
        const nt_tree *key = map->keys[i];
        nt_suggestion suggestion = {.unknown = key->text};
        if (knows_key(table, key->text, &suggestion) ||
            (subject->shared && knows_key(subject->shared, key->text, &suggestion)) ||
            knows_section(subject, key->text, &suggestion) ||
            (table->templates && map->items[i]->aliased) ||
            (subject->extra_key && strcmp(key->text, subject->extra_key) == 0))
            continue;
        nt_failure_set(reader->failure, NT_FAILED_MODEL, &key->place, "unknown key '%.80s' in %s",
                       key->text, subject->title);
        if (strchr(key->text, ':'))
            nt_failure_append(reader->failure, " (a colon needs a space after it)");
        else if (strpbrk(key->text, "()"))
            nt_failure_append(reader->failure, " (between braces, text with a comma needs quotes)");
        else
            nt_suggestion_append(&suggestion, reader->failure);
        return false;
    }
    return true;
}

static bool read_item(const nt_reader *reader, const nt_key *key, const nt_tree *tree,
                      const nt_subject *parent, nt_value *value) {
    value->given = true;
    value->place = tree->place;
    if (key->type == NT_KEY_TREE) {
        value->data = tree;
        return true;
    }
    if (key->type == NT_KEY_RECORD) {
        char title[256];
        if (value->name)
            snprintf(title, sizeof title, "'%.80s' of '%s'", value->name, key->name);
        else
            snprintf(title, sizeof title, "'%s' of %.180s", key->name, parent->title);
        value->data = nt_read_record(reader, key->table, tree,
                                     &(nt_subject){.title = title, .place = tree->place});
        return value->data;
    }
    if (tree->kind != NT_TREE_SCALAR)
        return nt_fail_model(reader->failure, &tree->place,
                             "'%s' takes a single value here, not %s", key->name,
                             nt_tree_kind_name(tree));
    if (!nt_read_scalar(reader, key, tree->text, value))
        return false;
    if (key->type == NT_KEY_FORMULA)
        value->data = nt_formula_parse(tree, reader->pool, reader->failure);
    return key->type != NT_KEY_FORMULA || value->data;
}

static bool read_items(const nt_reader *reader, const nt_key *key, const nt_tree *tree,
                       const nt_subject *parent, nt_value *value) {
    const bool named =
        key->flags & NT_KEY_NAMED && (tree->kind == NT_TREE_MAP || !(key->flags & NT_KEY_LIST));
    if (named && tree->kind != NT_TREE_MAP)
        return nt_fail_model(reader->failure, &tree->place,
                             "'%s' must be a mapping from names to their settings, not %s",
                             key->name, nt_tree_kind_name(tree));
    size_t count = named ? tree->count : nt_tree_list_count(tree);
    nt_value *items = nt_pool_take(reader->pool, count, sizeof *items);
    if (!items)
        return nt_fail_memory(reader->failure);
    *value = (nt_value){.place = tree->place, .given = true, .items = items};
    for (size_t i = 0; i < count; ++i) {
        const nt_tree *child = named ? tree->items[i] : nt_tree_list_item(tree, i);
        if (named && nt_tree_is_null(child) && *child->text)
            continue;
        nt_value *item = &items[value->count++];
        if (named)
            *item = (nt_value){.name = tree->keys[i]->text, .name_place = tree->keys[i]->place};
        if (!read_item(reader, key, child, parent, item))
            return false;
    }
    return true;
}

static bool read_default(const nt_reader *reader, const nt_key *key, nt_value *value) {
    if (!(key->flags & NT_KEY_LIST))
        return nt_read_scalar(reader, key, key->default_text, value);
    size_t length = strlen(key->default_text);
    char *rest = nt_pool_text(reader->pool, key->default_text, length);
    nt_value *items = nt_pool_take(reader->pool, length, sizeof *items);
    if (!rest || !items)
        return nt_fail_memory(reader->failure);
    for (value->items = items; rest; ++value->count) {
        items[value->count].place = value->place;
        if (!nt_read_scalar(reader, key, strsep(&rest, ","), &items[value->count]))
            return false;
    }
    return true;
}

static bool read_key(const nt_reader *reader, const nt_key *key, const nt_tree *tree,
                     const nt_subject *subject, nt_value *value) {
    value->place = subject->place;
    /* A file that is saved while a limit is being typed must not take the limit away. */
    if (tree && tree->text && !*tree->text &&
        (tree->quoted || key->flags & (NT_KEY_LIMIT | NT_KEY_REQUIRED)))
        return nt_fail_model(reader->failure, &tree->place, "'%s' has no value", key->name);
    if (tree && !nt_tree_is_null(tree))
        return (key->flags & (NT_KEY_LIST | NT_KEY_NAMED) ? read_items : read_item)(
            reader, key, tree, subject, value);
    if (key->flags & NT_KEY_REQUIRED)
        return nt_fail_model(reader->failure, &subject->place, "%s needs the key '%s'",
                             subject->title, key->name);
    return !key->default_text || read_default(reader, key, value);
}

static void *fill_record(const nt_reader *reader, const nt_key_table *table, const nt_tree *tree,
                         const nt_subject *subject) {
    void *record = nt_pool_take(reader->pool, 1, table->record_size);
    if (!record)
        (void)nt_fail_memory(reader->failure);
    for (size_t i = 0; record && i < table->count; ++i) {
        const nt_key *key = &table->keys[i];
        nt_value *value = nt_record_value(record, key);
        if (key->type == NT_KEY_CONNECTOME) {
            *value = (nt_value){.place = subject->place,
                                .data = fill_record(reader, &nt_connectome_keys, tree, subject)};
            if (!value->data)
                return NULL;
            continue;
        }
        const nt_tree *child =
            tree->kind != NT_TREE_MAP && i == 0 ? tree : nt_tree_get(tree, key->name);
        if (!read_key(reader, key, child, subject, value))
            return NULL;
    }
    return record;
}

void *nt_read_record(const nt_reader *reader, const nt_key_table *table, const nt_tree *tree,
                     const nt_subject *subject) {
    if (tree->kind != NT_TREE_MAP && !table->short_form) {
        nt_failure_set(reader->failure, NT_FAILED_MODEL, &tree->place,
                       "%s must be a mapping of keys, not %s", subject->title,
                       nt_tree_kind_name(tree));
        return NULL;
    }
    if (tree->kind == NT_TREE_MAP && !check_known(reader, table, tree, subject))
        return NULL;
    return fill_record(reader, table, tree, subject);
}

void *nt_read_shared_record(const nt_reader *reader, const nt_tree *map,
                            const nt_subject *subject) {
    return fill_record(reader, subject->shared, map, subject);
}
