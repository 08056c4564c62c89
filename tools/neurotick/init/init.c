/* `neurotick init`: prints a model for the user's file, once that model has been seen to open. */
#include <string.h>

#include "tools/neurotick/console.h"
#include "tools/neurotick/init/file_kind.h"
#include "tools/neurotick/init/starter.h"

static bool write_model(starter *s) {
    static bool (*const writers[])(starter *) = {[FILE_LOG] = write_forecast_model,
                                                 [FILE_ONNX] = write_policy_model,
                                                 [FILE_EDGES] = write_network_model};
    file_kind kind = FILE_LOG;
    if (!find_file_kind(s->r, &kind, &s->failure) || !writers[kind](s))
        return false;
    return (fflush(s->to) == 0 && fflush(s->notes) == 0) || nt_fail_memory(&s->failure);
}

/* The command to run comes first in the model, and is best seen last on a terminal. */
static void show_notes(const starter *s) {
    const char *end = s->noted + s->noted_length;
    const char *second = (const char *)memchr(s->noted, '\n', s->noted_length) + 1;
    for (const char *line = second; line < end; line += strcspn(line, "\n") + 1)
        console_say("%.*s\n", (int)strcspn(line, "\n"), line);
    console_say("%.*s", (int)(second - s->noted), s->noted);
}

int command_init(const request *r) {
    starter s;
    int status = EXIT_DONE;
    if (starter_open(&s, r) && write_model(&s)) {
        fwrite(s.text, 1, s.length, stdout);
        fflush(stdout);
        show_notes(&s);
    } else if (s.failure.kind == NT_FAILED_ARGUMENT) {
        status = report_wrong_call(s.failure.message, "init");
    } else {
        status = report_failure(s.failure.message);
    }
    starter_release(&s);
    return status;
}
