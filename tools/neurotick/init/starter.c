/* Comments, paths and commands, and trying the model out. */
#include "tools/neurotick/init/starter.h"

#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/system/files.h"
#include "tools/neurotick/console.h"

#define STDOUT_PATH "/proc/self/fd/1"

/* What follows `folder` and a slash, or the whole path if it lies elsewhere. */
static const char *within(const char *folder, const char *path) {
    const size_t length = folder ? strlen(folder) : 0;
    return folder && strncmp(path, folder, length) == 0 && path[length] == '/' ? path + length + 1
                                                                               : path;
}

static bool find_destination(starter *s) {
    char path[PATH_MAX];
    char here[PATH_MAX];
    struct stat status;
    s->name = "model.yaml";
    if (fstat(STDOUT_FILENO, &status) != 0 || !S_ISREG(status.st_mode) || !status.st_nlink ||
        !realpath(STDOUT_PATH, path))
        return true;
    if (nt_file_same(path, s->source))
        return nt_fail(&s->failure, NT_FAILED_ARGUMENT,
                       "%s: stdout goes to this very file; send the model to another", s->source);
    s->folder = nt_pool_text(&s->pool, path, (size_t)(strrchr(path, '/') - path));
    s->name = starter_argument(s, within(getcwd(here, sizeof here), path));
    return (s->folder && s->name) || nt_fail_memory(&s->failure);
}

bool starter_open(starter *s, const request *r) {
    *s = (starter){.r = r, .source = r->model};
    s->to = open_memstream(&s->text, &s->length);
    s->notes = open_memstream(&s->noted, &s->noted_length);
    return s->to && s->notes ? find_destination(s) : nt_fail_memory(&s->failure);
}

void starter_release(starter *s) {
    if (s->to)
        fclose(s->to);
    if (s->notes)
        fclose(s->notes);
    free(s->text);
    free(s->noted);
    nt_pool_release(&s->pool);
}

void starter_rewind(starter *s) {
    fseek(s->to, 0, SEEK_SET);
    fseek(s->notes, 0, SEEK_SET);
}

/* The file itself may be a link, such as `latest.onnx`, which the model should go on following. */
const char *starter_path(starter *s, const char *path) {
    const char *slash = strrchr(path, '/');
    const char *given = slash ? nt_pool_text(&s->pool, path, (size_t)(slash + 1 - path)) : ".";
    char folder[PATH_MAX];
    if (!given || !realpath(given, folder) || access(path, R_OK) != 0) {
        (void)nt_fail(&s->failure, NT_FAILED_DATA, "%s: cannot be read: %s", path, strerror(errno));
        return NULL;
    }
    const char *whole =
        nt_pool_format(&s->pool, "%s/%s", folder[1] ? folder : "", slash ? slash + 1 : path);
    if (!whole) {
        (void)nt_fail_memory(&s->failure);
        return NULL;
    }
    if (is_utf8(within(s->folder, whole)))
        return within(s->folder, whole);
    (void)nt_fail(&s->failure, NT_FAILED_DATA,
                  "%s: its path is not UTF-8, so a model cannot name it; rename it", path);
    return NULL;
}

/* Writes the text to `also` as well, unless that is NULL. */
static void put_comment(starter *s, int indent, FILE *also, const char *format, va_list arguments) {
    char text[sizeof s->failure.message];
    vsnprintf(text, sizeof text, format, arguments);
    fprintf(s->to, "%*s#%s", indent, "", *text ? " " : "");
    put_inert(s->to, text);
    fputc('\n', s->to);
    if (!also)
        return;
    put_inert(also, text);
    fputc('\n', also);
}

void starter_comment(starter *s, int indent, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    put_comment(s, indent, NULL, format, arguments);
    va_end(arguments);
}

void starter_doubt(starter *s, int indent, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    put_comment(s, indent, s->notes, format, arguments);
    va_end(arguments);
}

static void put_run(const starter *s, FILE *to, const char *const *words) {
    fputs("neurotick run ", to);
    put_shell_word(to, s->name);
    for (; *words; ++words) {
        fputc(' ', to);
        put_shell_word(to, *words);
    }
    fputc('\n', to);
}

void starter_suggest_run(starter *s, const char *const *words) {
    fputs("#\n#   ", s->to);
    put_run(s, s->to, words);
    fputs(s->folder ? "next: " : "save it as model.yaml, and then: ", s->notes);
    put_run(s, s->notes, words);
}

const char *starter_argument(starter *s, const char *path) {
    return nt_pool_format(&s->pool, "%s%s", *path == '-' ? "./" : "", path);
}

bool starter_split(starter *s, const char *word, word_list *into) {
    const char **items = nt_pool_take(&s->pool, into->count + strlen(word) + 1, sizeof *items);
    if (!items)
        return nt_fail_memory(&s->failure);
    for (size_t i = 0; i < into->count; ++i)
        items[i] = into->items[i];
    into->items = items;
    for (bool more = true; more;) {
        word += strspn(word, " ");
        const size_t length = strcspn(word, ",");
        items[into->count] = nt_pool_text(&s->pool, word, length);
        if (!items[into->count++])
            return nt_fail_memory(&s->failure);
        more = word[length];
        word += length + more;
    }
    return true;
}

static void show_progress(void *user, const char *file, double fraction) {
    (void)user, (void)file;
    console_status("reading %3.0f %%", 100 * fraction);
}

nt_engine *starter_open_text(starter *s, const char *text, const char *name) {
    const nt_options options = {
        .size = sizeof options, .backend = "cpu", .progress = show_progress, .no_stream = true};
    nt_error error;
    nt_engine *engine = nt_open_text(text, name, &options, &error);
    console_clear();
    if (engine)
        return engine;
    /* A line of a model that is not printed would tell the user nothing. */
    const char *message = error.message;
    if (strncmp(message, name, strlen(name)) == 0 && message[strlen(name)] == ':') {
        message += strlen(name);
        message += strspn(message, ":0123456789");
        (void)nt_fail(&s->failure, NT_FAILED_MODEL, "%s:%s", s->source, message);
    } else {
        (void)nt_fail(&s->failure, (nt_failure_kind)error.status, "%s", message);
    }
    return NULL;
}

nt_engine *starter_try(starter *s) {
    const char *text = fflush(s->to) == 0 ? nt_pool_text(&s->pool, s->text, s->length) : NULL;
    if (text)
        return starter_open_text(s, text, s->name);
    (void)nt_fail_memory(&s->failure);
    return NULL;
}

void starter_note_warnings(starter *s, const nt_engine *engine) {
    for (const char *line = nt_describe(engine)->warnings; line && *line;
         line = strchr(line, '\n') + 1)
        fprintf(s->notes, "warning: %.*s\n", (int)strcspn(line, "\n"), line);
}

bool starter_check(starter *s) {
    nt_engine *engine = starter_try(s);
    if (!engine)
        return false;
    starter_note_warnings(s, engine);
    nt_close(engine);
    return true;
}
