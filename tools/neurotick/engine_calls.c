/* Opens an engine and its log, and turns its errors into the command's. */
#include <string.h>
#include <unistd.h>

#include "tools/neurotick/console.h"
#include "tools/neurotick/log/input_log.h"

static void show_progress(void *user, const char *file, double fraction) {
    int *shown = user;
    int percent = (int)(100 * fraction);
    const char *slash = strrchr(file, '/');
    if (percent != *shown)
        console_status("loading %s %3d %%", slash ? slash + 1 : file, percent);
    *shown = percent;
}

/* An override can make the file's own lines wrong, and the error then has their place alone. */
static void name_overrides(const nt_options *options, const nt_error *error) {
    static const char own_place[] = "override '";
    if (error->status != NT_ERROR_MODEL && error->status != NT_ERROR_DATA)
        return;
    if (strncmp(error->message, own_place, strlen(own_place)) == 0)
        return;
    for (size_t i = 0; i < options->override_count; ++i)
        console_say("the cause may be the override '%.200s', which was applied first\n",
                    options->overrides[i]);
}

nt_engine *open_model(const request *r, const char *text, const nt_options *options) {
    int shown = -1;
    nt_options with_progress = *options;
    with_progress.progress = show_progress;
    with_progress.user = &shown;
    nt_error error;
    nt_engine *engine = text ? nt_open_text(text, r->model, &with_progress, &error)
                             : nt_open(r->model, &with_progress, &error);
    console_clear();
    if (engine)
        return engine;
    report_failure(error.message);
    if (text || access(r->model, R_OK) == 0)
        name_overrides(options, &error);
    return NULL;
}

static void say_note(const char *note) {
    console_say("%s\n", note);
}

bool read_input(input_log *log, const request *r, const nt_engine *engine, nt_failure *failure) {
    int shown = -1;
    const log_request asked = {.path = r->ticking.input,
                               .time_column = r->ticking.time_column,
                               .time_unit = r->ticking.time_unit,
                               .ticks =
                                   r->ticking.ticks == NOT_GIVEN ? 0 : (uint64_t)r->ticking.ticks,
                               .labels_optional = r->ticking.no_learning,
                               .progress = {show_progress, &shown},
                               .say = say_note};
    const bool read = input_log_read(log, &asked, engine, failure);
    console_clear();
    return read;
}

bool passed(const nt_engine *engine, nt_status status, nt_failure *failure) {
    return status == NT_OK ||
           nt_fail(failure, (nt_failure_kind)status, "%s", nt_last_error(engine));
}
