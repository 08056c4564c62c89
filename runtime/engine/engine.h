/* The engine behind neurotick.h, as its own files see it. */
#ifndef NT_RUNTIME_ENGINE_ENGINE_H
#define NT_RUNTIME_ENGINE_ENGINE_H

#include <neurotick/neurotick.h>

#include "graphs/backend.h"
#include "runtime/config/model_file.h"
#include "runtime/engine/histogram.h"
#include "runtime/system/workers.h"

typedef struct nt_engine_port {
    nt_port_info info;
    size_t offset; /* in a frame's inputs or outputs */
} nt_engine_port;

typedef struct nt_engine_node {
    nt_node_info info;
    const nt_connectome *connectome; /* or NULL */
    nt_group_info *groups;
} nt_engine_node;

typedef struct nt_engine_tensor {
    nt_tensor_info info;
    const nt_tensor *tensor;
} nt_engine_tensor;

typedef struct nt_statistics {
    nt_counter overruns;
    nt_counter skipped_periods;
    nt_histogram act;
    nt_histogram settle;
    nt_histogram wake;
} nt_statistics;

typedef enum nt_driver {
    NT_DRIVEN_BY_HOST,
    NT_DRIVEN_BY_RUN,
    NT_DRIVEN_OPEN_LOOP,
} nt_driver;

struct nt_engine {
    nt_backend *backend;
    char *inputs;        /* for the next act, laid out as in a frame */
    const char *outputs; /* of the latest act, or NULL */
    uint64_t tick;
    unsigned slot; /* the frame of the latest act */
    bool unsettled;
    bool has_ticked;
    bool faulted;
    nt_driver driver;
    atomic_bool stop;

    nt_engine_port **ports; /* the inputs come first */
    size_t port_count;
    size_t port_capacity;
    nt_engine_node *nodes;
    nt_engine_tensor *tensors;
    size_t tensor_count;
    nt_engine_info info;

    nt_model_file file;
    nt_plan plan;
    nt_workers *workers;
    nt_snapshot *fresh; /* as opened */
    nt_pool pool;
    nt_failure failure;
    nt_failure fault; /* the first failure of the device */
    nt_statistics statistics;
};

static inline nt_status nt_engine_status(const nt_engine *engine, bool succeeded) {
    return succeeded ? NT_OK : (nt_status)engine->failure.kind;
}

#define nt_engine_refuse(engine, ...) nt_fail(&(engine)->failure, NT_FAILED_ARGUMENT, __VA_ARGS__)

/* Passes on the result of a call to the back end, and remembers a fault. */
bool nt_engine_checked(nt_engine *engine, bool succeeded);

/* Fails with the device's fault if there was one. */
bool nt_engine_healthy(nt_engine *engine);

/* Picks the back end and opens it. */
bool nt_engine_choose_backend(nt_engine *engine, const nt_options *options);

/* Makes the lists of ports, nodes, groups and tensors that the host sees. */
bool nt_engine_list_ports(nt_engine *engine);
bool nt_engine_list_contents(nt_engine *engine);

/* Compiles the plan, and runs each program once so that no first tick loads code or faults in
 * pages. It leaves no trace. */
bool nt_engine_compile(nt_engine *engine);

/* Moves the written inputs into a frame, and starts the next tick's. */
void nt_engine_fill_frame(nt_engine *engine, nt_frame frame);
void nt_engine_clear_inputs(nt_engine *engine, bool levels_too);

bool nt_engine_act(nt_engine *engine);
bool nt_engine_settle(nt_engine *engine);

/* Settles, so that the state is whole. */
bool nt_engine_reach_boundary(nt_engine *engine);

/* Fails inside nt_run, whose callbacks cannot make the call `name`. */
bool nt_engine_outside_run(nt_engine *engine, const char *name);

/* Copies a struct that starts with its size over a zeroed one of today's size. */
bool nt_read_sized(void *ours, size_t our_size, const void *theirs, const char *name,
                   nt_failure *failure);

#endif
