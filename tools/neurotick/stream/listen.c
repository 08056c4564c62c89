/* `neurotick listen`: a line of JSON for each record. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "tools/neurotick/stream/as_json.h"

static void print_line(const nt_record *record) {
    printf("{\"topic\":\"%s\",\"tick\":%" PRIu64 ",\"time_ns\":%" PRId64 ",\"sequence\":%" PRIu64
           ",\"generation\":%" PRIu64 ",",
           record->topic, record->tick, record->time_ns, record->sequence, record->generation);
    print_data_field(stdout, record, NULL);
    fputs("}\n", stdout);
}

/* A pipe that closes, as `head` does it, is an ordinary end. */
int command_listen(const request *r) {
    nt_failure failure;
    feed *f = feed_open(r, false, &failure);
    if (!f)
        return report_stream_failure(&failure, "listen");
    nt_record record;
    for (feed_result result = FEED_IDLE; result != FEED_END && !ferror(stdout);) {
        result = feed_next(f, &record);
        if (result == FEED_RECORD)
            print_line(&record);
        else
            fflush(stdout);
    }
    const bool good =
        !ferror(stdout) || errno == EPIPE ||
        nt_fail(&failure, NT_FAILED_SYSTEM, "cannot write to stdout: %s", strerror(errno));
    feed_close(f);
    return good ? EXIT_DONE : report_failure(failure.message);
}
