/* Gathers the absolute paths of the files to watch, with the model's own first. */
#include "runtime/control/wanted_files.h"

#include <stdlib.h>
#include <string.h>

typedef struct path_list {
    const nt_model_versions *versions;
    nt_pool pool;
    const char **paths;
    size_t count;
    size_t capacity;
    bool exhausted;
} path_list;

static void add_path(path_list *list, const char *path) {
    const char *whole = nt_path_from(list->versions->folder, path, &list->pool);
    for (size_t i = 0; whole && i < list->count; ++i) {
        if (strcmp(list->paths[i], whole) == 0)
            return;
    }
    if (whole && nt_reserve(&list->paths, &list->capacity, list->count + 1, sizeof whole))
        list->paths[list->count++] = whole;
    else
        list->exhausted = true;
}

/* Weights give only first values, and may well be the file that autosave writes. */
static void add_data_files(path_list *list, const nt_model_file *file) {
    for (const nt_found_file *found = file->data_files; found; found = found->next) {
        if (found->path != file->weights_path)
            add_path(list, found->path);
    }
}

/* An error about a file has its path, with no quotes. */
static bool mentions(const char *message, const char *path) {
    for (const char *at = message; (at = strstr(at, path)); ++at) {
        if ((at == message || at[-1] == ' ') && strchr(" :;,", at[strlen(path)]))
            return true;
    }
    return false;
}

typedef bool is_wanted(const nt_model_versions *versions, const char *name, const char *path);

static bool is_refused(const nt_model_versions *versions, const char *name, const char *path) {
    (void)name;
    return mentions(versions->refusal.message, path);
}

static bool is_newly_named(const nt_model_versions *versions, const char *name, const char *path) {
    return !memmem(versions->file->text, versions->file->length, name, strlen(name)) &&
           nt_file_stamp(path);
}

/* Any value may be a file's name, as among a plugin's keys. */
static void add_named(path_list *list, const nt_tree *tree, is_wanted *wanted) {
    const nt_model_versions *versions = list->versions;
    for (size_t i = 0; tree->kind != NT_TREE_SCALAR && i < tree->count; ++i)
        add_named(list, tree->items[i], wanted);
    if (tree->kind != NT_TREE_SCALAR || !*tree->text)
        return;
    const nt_search_path search = {versions->model_path, versions->data_directory, NULL};
    const char *places[2];
    list->exhausted |= !nt_file_places(&search, tree->text, &list->pool, &places);
    for (size_t i = 0; !list->exhausted && i < NT_COUNT(places); ++i) {
        if (wanted(versions, tree->text, places[i]))
            add_path(list, places[i]);
    }
}

static void add_refused(path_list *list) {
    nt_failure ignored;
    size_t length = 0;
    const char *path = list->paths[0];
    const char *text = nt_file_read(path, NT_MAX_MODEL_BYTES, &length, &list->pool, &ignored);
    const nt_tree *root =
        text ? nt_tree_parse(text, length, path, false, &list->pool, &ignored) : NULL;
    if (root)
        add_named(list, root, is_refused);
}

bool nt_wanted_files_follow(const nt_model_versions *versions, nt_watcher *watcher,
                            const nt_model_file *edit, nt_failure *failure) {
    path_list list = {.versions = versions};
    add_path(&list, versions->model_path);
    add_data_files(&list, versions->file);
    if (edit)
        add_data_files(&list, edit);
    const nt_tree *plugins = edit ? nt_tree_get(edit->written, "plugins") : NULL;
    if (plugins)
        add_named(&list, plugins, is_newly_named);
    if (versions->refusal.kind && !list.exhausted)
        add_refused(&list);
    const bool following = list.exhausted
                               ? nt_fail_memory(failure)
                               : nt_watcher_follow(watcher, list.paths, list.count, failure);
    free(list.paths);
    nt_pool_release(&list.pool);
    return following;
}
