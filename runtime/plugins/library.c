/* The search path, dlopen, and the checks on a plugin's table. dlopen only ever gets an absolute
 * path, so that it searches nowhere by itself. */
#include "runtime/plugins/library.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "runtime/system/files.h"

#define PATH_VARIABLE "NEUROTICK_PLUGIN_PATH"
#define AS_BUILT "../lib/neurotick"
#define MIN_TABLE_BYTES offsetof(nt_plugin_class, destroy)

static bool read_table(nt_plugin_class *ours, const nt_plugin_class *theirs, const char *name,
                       const nt_place *place, nt_failure *failure) {
    const nt_failure_kind kind = place ? NT_FAILED_MODEL : NT_FAILED_ARGUMENT;
    if (theirs->abi_major != NT_PLUGIN_ABI_MAJOR)
        return nt_fail_at(
            failure, kind, place,
            "%s is built for plugin ABI %u, and this neurotick has %d; build it again", name,
            theirs->abi_major, NT_PLUGIN_ABI_MAJOR);
    *ours = (nt_plugin_class){0};
    if (theirs->size >= MIN_TABLE_BYTES && theirs->size % sizeof(void *) == 0)
        memcpy(ours, theirs, nt_min_size(theirs->size, sizeof *ours));
    return (ours->id && ours->create) ||
           nt_fail_at(failure, kind, place,
                      "%s needs a 'size', an 'id' and a 'create' in its table", name);
}

static void add_folder(FILE *to, const char *folder, size_t length) {
    fprintf(to, "%s%.*s", ftell(to) ? ":" : "", (int)length, folder);
}

/* Only the host's own list may have relative folders. An empty one is never the working folder. */
static void add_list(FILE *to, const char *list, const char *working_folder) {
    for (; list && *list; list += *list == ':') {
        const size_t length = strcspn(list, ":");
        if (*list == '/')
            add_folder(to, list, length);
        else if (length && working_folder)
            fprintf(to, "%s%s/%.*s", ftell(to) ? ":" : "", working_folder, (int)length, list);
        list += length;
    }
}

/* Linking the static library puts the plugins' folder among the dynamic linker's own. */
static void add_linked(FILE *to, void *object) {
    Dl_serinfo size;
    Dl_serinfo *list = dlinfo(object, RTLD_DI_SERINFOSIZE, &size) ? NULL : malloc(size.dls_size);
    if (!list)
        return;
    *list = size;
    const unsigned count = dlinfo(object, RTLD_DI_SERINFO, list) ? 0 : list->dls_cnt;
    const Dl_serpath *paths = list->dls_serpath;
    for (unsigned i = 0; i < count; ++i) {
        const char *folder = paths[i].dls_name;
        if (*folder == '/' && strcmp(strrchr(folder, '/'), "/neurotick") == 0)
            add_folder(to, folder, strlen(folder));
    }
    free(list);
}

/* The shipped plugins lie beside the shared library, where they are from the command, where a
 * static host was linked against them, or where an install or the Debian package puts them. */
static void add_shipped(FILE *to) {
    static const char anchor = 0;
    Dl_info library = {0};
    Dl_info program = {0};
    void *object = NULL;
    const bool loaded = dladdr1(&anchor, &library, &object, RTLD_DL_LINKMAP);
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    const bool shared = loaded && dladdr((void *)getauxval(AT_PHDR), &program) &&
                        library.dli_fbase != program.dli_fbase;
    char real[PATH_MAX];
    if (realpath(shared ? library.dli_fname : "/proc/self/exe", real)) {
        const size_t length = (size_t)(strrchr(real, '/') - real);
        add_folder(to, real, length);
        fputs(shared ? "/neurotick" : "/" AS_BUILT, to);
        if (!shared && strcmp(AS_BUILT, NT_PLUGINS_FROM_PROGRAM) != 0)
            fprintf(to, ":%.*s/" NT_PLUGINS_FROM_PROGRAM, (int)length, real);
    }
    if (loaded)
        add_linked(to, object);
    add_list(to, NT_PLUGINS_INSTALLED, NULL);
}

static const char *list_folders(const char *given, nt_pool *pool) {
    char *text = NULL;
    size_t length = 0;
    FILE *to = open_memstream(&text, &length);
    if (!to)
        return NULL;
    add_list(to, given, nt_path_from(NULL, ".", pool));
    add_list(to, secure_getenv(PATH_VARIABLE), NULL);
    add_shipped(to);
    const char *folders = fclose(to) == 0 ? nt_pool_text(pool, text, length) : NULL;
    free(text);
    return folders;
}

bool nt_plugin_finder_open(nt_plugin_finder *finder, const nt_options *options,
                           nt_failure *failure) {
    finder->own = nt_pool_take(&finder->pool, options->plugin_count, sizeof *finder->own);
    finder->folders = list_folders(options->plugin_path, &finder->pool);
    if (!finder->own || !finder->folders)
        return nt_fail_memory(failure);
    for (size_t i = 0; i < options->plugin_count; ++i, ++finder->own_count) {
        char name[64];
        snprintf(name, sizeof name, "plugin %zu of nt_options", i);
        if (!options->plugins || !options->plugins[i])
            return nt_fail(failure, NT_FAILED_ARGUMENT, "%s is NULL", name);
        if (!read_table(&finder->own[i], options->plugins[i], name, NULL, failure))
            return false;
    }
    return true;
}

static bool search(const nt_plugin_finder *finder, const char *use, char (*path)[PATH_MAX]) {
    for (const char *folder = finder->folders; *folder; folder += *folder == ':') {
        const size_t length = strcspn(folder, ":");
        if (snprintf(*path, sizeof *path, "%.*s/%s.so", (int)length, folder, use) < PATH_MAX &&
            access(*path, F_OK) == 0)
            return true;
        folder += length;
    }
    return false;
}

static bool locate(const nt_plugin_finder *finder, const char *use, const char *model_path,
                   char (*path)[PATH_MAX], const nt_place *place, nt_failure *failure) {
    if (!strchr(use, '/'))
        return search(finder, use, path) ||
               nt_fail_model(failure, place,
                             "there is no plugin '%.80s': %.80s.so is in none of %s. Add its "
                             "folder to " PATH_VARIABLE ", or give its path",
                             use, use, finder->folders);
    const char *slash = *use == '/' ? NULL : strrchr(model_path, '/');
    char given[PATH_MAX];
    snprintf(given, sizeof given, "%.*s%s", slash ? (int)(slash + 1 - model_path) : 0, model_path,
             use);
    return realpath(given, *path) ||
           nt_fail_model(failure, place, "there is no plugin at %s", given);
}

bool nt_plugin_library_open(nt_plugin_library *library, const nt_plugin_finder *finder,
                            const char *use, const char *model_path, const nt_place *place,
                            nt_failure *failure) {
    for (size_t i = 0; i < finder->own_count; ++i) {
        library->table = finder->own[i];
        if (strcmp(library->table.id, use) == 0)
            return true;
    }
    library->table = (nt_plugin_class){0};
    char path[PATH_MAX];
    if (!locate(finder, use, model_path, &path, place, failure))
        return false;
    library->handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library->handle)
        return nt_fail_model(failure, place, "cannot load the plugin: %s", dlerror());
    const nt_plugin_class *entry = dlsym(library->handle, "nt_plugin_entry");
    return entry ? read_table(&library->table, entry, path, place, failure)
                 : nt_fail_model(failure, place,
                                 "%s is no neurotick plugin: it does not export 'nt_plugin_entry'",
                                 path);
}

void nt_plugin_library_close(nt_plugin_library *library) {
    if (library->handle)
        dlclose(library->handle);
}
