/* What every command that reads a stream needs: its address, and to know when to stop. */
#ifndef NT_TOOLS_NEUROTICK_STREAM_SOURCE_H
#define NT_TOOLS_NEUROTICK_STREAM_SOURCE_H

#include "kernels/support/processor.h"
#include "tools/neurotick/command.h"

/* The longest that any of them waits before it asks `interrupted`. */
#define SOURCE_WAIT_NS (50 * NT_MILLISECOND_NS)

/* The request's URL. With none, or `auto`, it is the only model that streams in the private folder,
 * and once that has gone, the next. */
typedef struct source {
    const request *request;
    const char *prefix;
    int socket;
} source;

/* The other calls work even if this fails. */
bool source_open(source *s, const request *r, const char *prefix, nt_failure *failure);
void source_close(source *s);

/* As nt_transport_receive, waiting for SOURCE_WAIT_NS. */
ptrdiff_t source_receive(source *s, void *message, size_t capacity);

bool source_is_connected(const source *s);
bool source_is_named(const request *r);

/* The first SIGINT, SIGTERM or SIGHUP then sets `interrupted`, and a second ends the process. */
void catch_interrupts(void);
bool interrupted(void);

/* Reports a failure as a wrong call of `command` if it is one, and returns the exit status. */
int report_stream_failure(const nt_failure *failure, const char *command);

#endif
