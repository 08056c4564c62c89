/* The `neurotick` command: what was asked for, and the subcommands that do it. */
#ifndef NT_TOOLS_NEUROTICK_COMMAND_H
#define NT_TOOLS_NEUROTICK_COMMAND_H

#include <stdio.h>

#include <neurotick/neurotick.h>

#include "kernels/support/failure.h"
#include "kernels/support/memory.h"

enum {
    EXIT_DONE = 0,
    EXIT_FAILED = 1,
    EXIT_WRONG_CALL = 2
};

#define NOT_GIVEN (-1)

typedef struct request {
    const char *model;    /* or the first word of a subcommand that takes none */
    const char *argument; /* ctl's second word */
    const char *data;
    const char *backend;
    const char *simd;
    const char *launch;
    const char **overrides; /* room for every argument */
    size_t override_count;
    nt_pool pool; /* holds those that an option stands for */
    const char *input;
    const char *time_column;
    const char *time_unit;
    const char *output;
    const char *spikes;
    const char *rates;
    const char *spikes_from;
    const char *load;
    const char *save;
    const char *socket;
    const char *topic;
    const char *to;
    const char *bind;
    const char *allowed_host;
    int64_t port;
    int64_t count;
    int64_t subscribers;
    int64_t threads;
    int64_t device;
    int64_t ticks;
    int64_t cpu;
    int64_t priority;
    int64_t spin_ns;
    int64_t device_timeout_ns;
    int64_t autosave_ns;
    int64_t timeout_ns;
    bool watch;
    bool no_socket;
    bool no_graphs;
    bool no_learning;
    bool lock_memory;
    bool free_run;
    bool json;
    bool help;
} request;

/* Bits that say which subcommands take an option. */
enum {
    FOR_CHECK = 1,
    FOR_RUN = 2,
    FOR_BENCH = 4,
    FOR_CTL = 8,
    FOR_LISTEN = 16,
    FOR_RECORD = 32,
    FOR_RELAY = 64,
    FOR_VIEW = 128,
    FOR_EXPORT = 256
};

/* `r` starts zeroed but for `overrides`. */
bool request_parse(request *r, unsigned command, int count, char **arguments, nt_failure *failure);
void request_print_options(FILE *to, unsigned command);

/* They publish nothing, since a running model may have the address. */
nt_options request_engine_options(const request *r);
nt_run_options request_run_options(const request *r);

/* Opens the request's model, or `text` if that is given. Reports a failure itself. */
nt_engine *open_model(const request *r, const char *text, const nt_options *options);

/* Reads the request's `input`, and tells the user what there is to know of it. */
typedef struct input_log input_log;
bool read_input(input_log *log, const request *r, const nt_engine *engine, nt_failure *failure);

/* Whether a call of the engine's gave NT_OK. If not, `failure` gets its error. */
bool passed(const nt_engine *engine, nt_status status, nt_failure *failure);

/* These print the message to stderr, and return the exit status. */
int report_failure(const char *message);
int report_wrong_call(const char *message, const char *command);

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
