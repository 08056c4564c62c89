/* What the command line asks for, with a struct for each subcommand or family of them. */
#ifndef NT_TOOLS_NEUROTICK_REQUEST_H
#define NT_TOOLS_NEUROTICK_REQUEST_H

#include <stdio.h>

#include <neurotick/neurotick.h>

#include "kernels/support/failure.h"
#include "kernels/support/memory.h"

#define NOT_GIVEN (-1)

/* For check, run, bench and export: how to open the model. */
typedef struct open_request {
    const char *data;
    const char **overrides; /* room for every argument */
    size_t override_count;
    const char *backend;
    const char *simd;
    const char *launch;
    int64_t threads;
    int64_t device;
    int64_t device_timeout_ns;
    bool no_graphs;
} open_request;

/* For run and bench. */
typedef struct ticking_request {
    int64_t ticks;
    const char *input;
    const char *time_column;
    const char *time_unit;
    int64_t cpu;
    int64_t priority;
    int64_t spin_ns;
    bool lock_memory;
    bool no_learning;
    bool json;
} ticking_request;

typedef struct run_request {
    const char *output;
    const char *spikes;
    const char *rates;
    const char *report;
    const char *spikes_from;
    const char *load;
    const char *save;
    int64_t autosave_ns;
    const char *socket;
    int64_t subscribers;
    bool free_run;
    bool watch;
    bool no_socket;
} run_request;

/* The values of an option that can be repeated. */
typedef struct word_list {
    const char **items;
    size_t count;
} word_list;

/* init takes a log's --time and --time-unit as run does. */
typedef struct init_request {
    const char *kind;
    int64_t period_ns;
    word_list targets;
    word_list sources;
    const char *horizon;
    word_list states;
    word_list neurons;
    word_list stimulated;
    word_list keys;
} init_request;

typedef struct export_request {
    const char *load;
    const char *output;
    const char *node;
} export_request;

typedef struct ctl_request {
    const char *argument; /* the second word */
    const char *socket;
    int64_t timeout_ns;
} ctl_request;

/* For listen, record and relay. */
typedef struct reading_request {
    const char *topic;
    int64_t count;
    const char *output; /* record's */
    const char *to;     /* relay's */
} reading_request;

typedef struct view_request {
    int64_t port;
    const char *bind;
    const char *allowed_host;
} view_request;

typedef struct request {
    const char *model; /* or the first word of a subcommand that takes none */
    bool help;
    open_request open;
    ticking_request ticking;
    run_request run;
    init_request init;
    export_request exporting;
    ctl_request ctl;
    reading_request reading;
    view_request view;
    nt_pool pool; /* holds the lists, and the overrides that an option stands for */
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
    FOR_EXPORT = 256,
    FOR_INIT = 512
};

/* `r` starts zeroed but for `open.overrides`. */
bool request_parse(request *r, unsigned command, int count, char **arguments, nt_failure *failure);
void request_print_options(FILE *to, unsigned command);

/* These options publish nothing, since a running model may have the address. */
nt_options request_engine_options(const request *r);
nt_run_options request_run_options(const request *r);

#endif
