/* The host's calls that read a plugin's parameters and files. They are checked as a model's keys
 * are, and give the same messages. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "graphs/model/suggest.h"
#include "runtime/config/record.h"
#include "runtime/plugins/plugin_instance.h"

/* A key may have dots of its own, as the name of a port does. */
static const nt_tree *follow(const nt_tree *map, const char *path) {
    if (map->kind != NT_TREE_MAP)
        return NULL;
    const nt_tree *found = nt_tree_get(map, path);
    for (size_t i = 0; !found && i < map->count; ++i) {
        const size_t length = strlen(map->keys[i]->text);
        if (strncmp(path, map->keys[i]->text, length) == 0 && path[length] == '.')
            found = follow(map->items[i], path + length + 1);
    }
    return found;
}

/* NULL if it is left out. */
static const nt_tree *ask(nt_plugin_instance *plugin, const char *key) {
    if (!nt_plugin_instance_may_set_up(plugin) || !key)
        return NULL;
    if (nt_names_add(&plugin->asked, key, strlen(key)) == NT_NO_NAME)
        (void)nt_fail_memory(&plugin->failure);
    const nt_tree *tree = follow(plugin->entry->data, key);
    return tree && !nt_tree_is_null(tree) ? tree : NULL;
}

static void refuse(const nt_plugin_host *host, const char *key, const char *message) {
    nt_plugin_instance *plugin = nt_plugin_instance_of(host);
    const nt_tree *tree = ask(plugin, key);
    if (nt_plugin_instance_may_set_up(plugin))
        nt_failure_set(&plugin->failure, NT_FAILED_MODEL,
                       tree ? &tree->place : &plugin->entry->name_place, "plugin '%s': %s",
                       host->name, message ? message : "it failed");
}

static bool refused(const nt_plugin_host *host) {
    return nt_plugin_instance_of(host)->failure.kind;
}

static size_t count(const nt_plugin_host *host, const char *key) {
    const nt_tree *tree = ask(nt_plugin_instance_of(host), key);
    return tree ? nt_tree_list_count(tree) : 0;
}

static const char *key_at(const nt_plugin_host *host, const char *mapping, size_t index) {
    nt_plugin_instance *plugin = nt_plugin_instance_of(host);
    const nt_tree *tree = ask(plugin, mapping);
    if (tree && tree->kind != NT_TREE_MAP)
        nt_failure_set(&plugin->failure, NT_FAILED_MODEL, &tree->place,
                       "'%s' takes a mapping, not %s", mapping, nt_tree_kind_name(tree));
    return tree && !refused(host) && index < tree->count ? tree->keys[index]->text : NULL;
}

/* `tree` is NULL for a parameter that is left out. */
static nt_value read_value(nt_plugin_instance *plugin, const nt_key *key, const nt_tree *tree) {
    const nt_reader reader = {&plugin->pool, &plugin->failure, plugin->host.period_ns};
    const nt_value none = {.text = ""};
    nt_value value = {.given = tree, .place = tree ? tree->place : plugin->entry->name_place};
    if (!nt_plugin_instance_may_set_up(plugin))
        return none;
    if (!tree && !key->default_text)
        nt_failure_set(reader.failure, NT_FAILED_MODEL, &value.place,
                       "plugin '%s' needs the key '%s'", plugin->host.name, key->name);
    else if (tree && tree->kind != NT_TREE_SCALAR)
        nt_failure_set(reader.failure, NT_FAILED_MODEL, &value.place,
                       "'%s' takes a single value here, not %s", key->name,
                       nt_tree_kind_name(tree));
    else if (!tree && key->type == NT_KEY_TEXT)
        value.text = nt_pool_format(reader.pool, "%s", key->default_text);
    else
        nt_read_scalar(&reader, key, tree ? tree->text : key->default_text, &value);
    if (!plugin->failure.kind && !value.text)
        (void)nt_fail_memory(reader.failure);
    return plugin->failure.kind ? none : value;
}

static nt_value read_key(const nt_plugin_host *host, nt_key key) {
    return read_value(nt_plugin_instance_of(host), &key,
                      ask(nt_plugin_instance_of(host), key.name));
}

static const char *text(const nt_plugin_host *host, const char *key, const char *fallback) {
    return read_key(host, (nt_key){key, .type = NT_KEY_TEXT, .default_text = fallback}).text;
}

static double number(const nt_plugin_host *host, const char *key, const char *fallback, double min,
                     double max) {
    const nt_value value =
        read_key(host, (nt_key){key, .type = NT_KEY_NUMBER, .default_text = fallback, .min = min,
                                .max = max});
    return refused(host) ? fmin(fmax(0, min), max) : value.number;
}

static int64_t integer(const nt_plugin_host *host, const char *key, const char *fallback,
                       int64_t min, int64_t max) {
    const nt_value value =
        read_key(host, (nt_key){key, .type = NT_KEY_INTEGER, .default_text = fallback,
                                .min = (double)min, .max = (double)max});
    return !refused(host) ? value.integer : min > 0 ? min : max < 0 ? max : 0;
}

static void numbers(const nt_plugin_host *host, const char *key, const char *fallback,
                    double *values, size_t wanted) {
    nt_plugin_instance *plugin = nt_plugin_instance_of(host);
    const nt_tree *tree = ask(plugin, key);
    const size_t given = tree ? nt_tree_list_count(tree) : 1;
    if (tree && given != 1 && given != wanted)
        nt_failure_set(&plugin->failure, NT_FAILED_MODEL, &tree->place,
                       "'%s' has %zu numbers; give one, or %zu", key, given, wanted);
    const nt_key as_key = {key, .type = NT_KEY_NUMBER, .default_text = fallback};
    for (size_t i = 0; values && i < wanted; ++i)
        values[i] = read_value(plugin, &as_key,
                               tree && !refused(host) ? nt_tree_list_item(tree, i % given) : NULL)
                        .number;
}

static uint64_t ticks(const nt_plugin_host *host, const char *key, const char *fallback) {
    return (uint64_t)read_key(host, (nt_key){key, .type = NT_KEY_TICKS, .default_text = fallback})
        .integer;
}

static size_t choice(const nt_plugin_host *host, const char *key, const char *const *choices) {
    return (size_t)read_key(host, (nt_key){key, .type = NT_KEY_CHOICE, .default_text = choices[0],
                                           .choices = choices})
        .integer;
}

static nt_value read_item(nt_plugin_instance *plugin, const char *key, size_t index) {
    const nt_tree *tree = ask(plugin, key);
    return read_value(plugin, &(nt_key){key, .type = NT_KEY_TEXT},
                      tree && index < nt_tree_list_count(tree) ? nt_tree_list_item(tree, index)
                                                               : NULL);
}

static const char *item(const nt_plugin_host *host, const char *key, size_t index) {
    return read_item(nt_plugin_instance_of(host), key, index).text;
}

static const char *file(const nt_plugin_host *host, const char *key, size_t index) {
    nt_plugin_instance *plugin = nt_plugin_instance_of(host);
    const nt_value name = read_item(plugin, key, index);
    nt_found_file *found = NULL;
    const nt_search_path search = {plugin->file->path, plugin->file->data_directory, &found};
    const char *path =
        nt_plugin_instance_may_set_up(plugin)
            ? nt_file_find(&search, name.text, &name.place, &plugin->pool, &plugin->failure)
            : NULL;
    nt_stamped_file *stamped = path ? host->allocate(host, 1, sizeof *stamped) : NULL;
    if (!stamped)
        return "";
    *stamped = (nt_stamped_file){plugin->files, path, nt_file_stamp(path)};
    plugin->files = stamped;
    return path;
}

static nt_plugin_cell *read_cells(nt_plugin_instance *plugin, nt_csv *csv, size_t column,
                                  size_t *rows) {
    nt_plugin_cell *cells = NULL;
    size_t capacity = 0;
    bool room = true;
    while (room && nt_csv_next(csv, &plugin->failure) == NT_ROW_READ) {
        const nt_field field = csv->fields[column];
        nt_plugin_cell cell = {nt_pool_text(&plugin->pool, field.text, field.length), 0};
        if (!nt_csv_number(csv, column, &cell.number, &(nt_failure){0}))
            cell.number = NAN;
        room = cell.text && nt_reserve(&cells, &capacity, *rows + 1, sizeof cell);
        if (room)
            cells[(*rows)++] = cell;
    }
    if (!room)
        (void)nt_fail_memory(&plugin->failure);
    nt_plugin_cell *kept = plugin->host.allocate(&plugin->host, *rows, sizeof *kept);
    if (kept && cells)
        memcpy(kept, cells, *rows * sizeof *kept);
    free(cells);
    return kept;
}

static const nt_plugin_cell *column(const nt_plugin_host *host, const char *key,
                                    const char *const *names, bool required, size_t *rows) {
    nt_plugin_instance *plugin = nt_plugin_instance_of(host);
    nt_failure *failure = &plugin->failure;
    const char *path = file(host, key, 0);
    *rows = 0;
    if (!*path)
        return NULL;
    nt_csv csv;
    size_t at = NT_NO_COLUMN;
    const bool found =
        nt_csv_open(&csv, path, names, (nt_progress){0}, failure) &&
        nt_csv_find(&csv, names, &at, failure) &&
        (at != NT_NO_COLUMN || (required && nt_csv_require(&csv, names[0], NULL, &at, failure)));
    const nt_plugin_cell *cells = found ? read_cells(plugin, &csv, at, rows) : NULL;
    nt_csv_close(&csv);
    *rows = cells ? *rows : 0;
    return cells;
}

static const nt_place *find_text(const nt_tree *tree, const char *text) {
    if (tree->kind == NT_TREE_SCALAR)
        return tree->text == text ? &tree->place : NULL;
    const nt_place *place = NULL;
    for (size_t i = 0; !place && i < tree->count; ++i) {
        const bool is_key = tree->kind == NT_TREE_MAP && tree->keys[i]->text == text;
        place = is_key ? &tree->keys[i]->place : find_text(tree->items[i], text);
    }
    return place;
}

const nt_place *nt_plugin_instance_place_of(const nt_plugin_instance *plugin, const char *text) {
    const nt_place *place = text ? find_text(plugin->entry->data, text) : NULL;
    return place ? place : &plugin->entry->name_place;
}

/* Here and below, a `prefix` is empty or ends with a dot. */
static bool asked_beneath(const nt_plugin_instance *plugin, const char *prefix) {
    for (uint32_t k = 0; k < plugin->asked.count; ++k) {
        if (strncmp(nt_names_text(&plugin->asked, k), prefix, strlen(prefix)) == 0)
            return true;
    }
    return false;
}

static void offer_asked(const nt_plugin_instance *plugin, const char *prefix,
                        nt_suggestion *suggestion) {
    const size_t length = strlen(prefix);
    for (uint32_t k = 0; k < plugin->asked.count; ++k) {
        const char *asked = nt_names_text(&plugin->asked, k);
        if (strncmp(asked, prefix, length) == 0 && !strchr(asked + length, '.'))
            nt_suggestion_offer(suggestion, asked + length);
    }
}

static bool check_keys(nt_plugin_instance *plugin, const nt_tree *map, const char *prefix) {
    for (size_t i = 0; !plugin->failure.kind && i < map->count; ++i) {
        const nt_tree *key = map->keys[i];
        if (nt_tree_is_null(map->items[i]))
            continue;
        const char *path = nt_pool_format(&plugin->pool, "%s%s.", prefix, key->text);
        if (!path)
            return nt_fail_memory(&plugin->failure);
        if (map->items[i]->kind == NT_TREE_MAP && asked_beneath(plugin, path)) {
            check_keys(plugin, map->items[i], path);
            continue;
        }
        if (nt_names_find(&plugin->asked, path, strlen(path) - 1) != NT_NO_NAME)
            continue;
        nt_suggestion suggestion = {.unknown = key->text};
        offer_asked(plugin, prefix, &suggestion);
        return nt_fail_suggesting(&plugin->failure, NT_FAILED_MODEL, &key->place, &suggestion,
                                  "unknown key '%.80s' in plugin '%s'", key->text,
                                  plugin->host.name);
    }
    return !plugin->failure.kind;
}

bool nt_plugin_instance_check_parameters(nt_plugin_instance *plugin) {
    return check_keys(plugin, plugin->entry->data, "");
}

void nt_host_offer_parameters(nt_plugin_host *host) {
    host->refuse = refuse;
    host->refused = refused;
    host->count = count;
    host->key = key_at;
    host->text = text;
    host->number = number;
    host->integer = integer;
    host->numbers = numbers;
    host->ticks = ticks;
    host->choice = choice;
    host->item = item;
    host->file = file;
    host->column = column;
}
