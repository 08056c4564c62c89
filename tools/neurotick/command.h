/* The `neurotick` command: its subcommands, and what they share. */
#ifndef NT_TOOLS_NEUROTICK_COMMAND_H
#define NT_TOOLS_NEUROTICK_COMMAND_H

#include "tools/neurotick/request.h"

enum {
    EXIT_DONE = 0,
    EXIT_FAILED = 1,
    EXIT_WRONG_CALL = 2
};

/* Opens the request's model, or `text` if that is given. Reports a failure itself. */
nt_engine *open_model(const request *r, const char *text, const nt_options *options);

/* Reads the request's input log, and tells the user what there is to know of it. */
typedef struct input_log input_log;
bool read_input(input_log *log, const request *r, const nt_engine *engine, nt_failure *failure);

/* Whether a call of the engine's gave NT_OK. If not, `failure` gets its error. */
bool passed(const nt_engine *engine, nt_status status, nt_failure *failure);

/* These print the message to stderr, and return the exit status. */
int report_failure(const char *message);
int report_wrong_call(const char *message, const char *command);

int command_init(const request *r);
int command_check(const request *r);
int command_run(const request *r);
int command_bench(const request *r);
int command_keys(const request *r);
int command_schema(const request *r);
int command_inspect(const request *r);
int command_export(const request *r);
int command_ctl(const request *r);
int command_listen(const request *r);
int command_record(const request *r);
int command_relay(const request *r);
int command_view(const request *r);

#endif
