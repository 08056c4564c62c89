/* Edits a model's text, and listens to what an engine does by itself. */
#ifndef NT_TESTS_SUPPORT_EDITING_H
#define NT_TESTS_SUPPORT_EDITING_H

#include <stdatomic.h>

#include "kernels/support/processor.h"
#include "tests/support/drive.h"

/* How long a test waits for another thread before it fails. */
#define PATIENCE_NS (60 * NT_SECOND_NS)

/* `text` with the first `from` replaced, which must be there. */
const char *edited(const char *text, const char *from, const char *to);

/* These return the answer, and fail the test unless the command succeeds. */
const char *command(nt_engine *engine, nt_command what, const char *argument);
const char *reload(nt_engine *engine, const char *text);

/* Asserts that the command fails, with a message that holds `part`. */
void assert_command_fails(nt_engine *engine, nt_command what, const char *argument,
                          const char *part);

/* Runs ticks with noise in every input, and returns a CRC-32 of all their frames. */
uint32_t run_on_noise(nt_engine *engine, int ticks);

/* Starts zeroed. The last two fields may be read once `count` has risen, until the next notice. */
typedef struct listener {
    atomic_int count;
    atomic_int failures;
    nt_notice_kind kind;
    char text[2048];
} listener;

/* Starts the services, with notices going to `heard`. */
void serve(nt_engine *engine, nt_services services, listener *heard);

/* Ticks on noise until `heard` has had `count` notices, and returns the number of ticks. */
int tick_until(nt_engine *engine, const listener *heard, int count);

/* Options for a host that keeps a cadence, and so never waits. */
const nt_options *hasty(const nt_options *way);

#endif
