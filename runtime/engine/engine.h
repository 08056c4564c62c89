/* The engine behind neurotick.h, as its own files see it. */
#ifndef NT_RUNTIME_ENGINE_ENGINE_H
#define NT_RUNTIME_ENGINE_ENGINE_H

#include <neurotick/neurotick.h>

#include "graphs/backend.h"
#include "runtime/config/model_file.h"
#include "runtime/engine/histogram.h"
#include "runtime/engine/input_guard.h"
#include "runtime/engine/output_guard.h"
#include "runtime/system/sideline.h"
#include "runtime/system/workers.h"

typedef struct nt_engine_port {
    nt_port_info info;
    size_t offset;        /* in a frame's inputs or outputs */
    nt_input_guard guard; /* of an input */
    nt_output_guard output_guard;
    const float *sent; /* an output, as its guard left it after the latest act */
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

typedef struct nt_engine_loss {
    const nt_report *report;
    nt_counter ticks;
    _Atomic double latest;
    _Atomic double recent;
    _Atomic double mean;
} nt_engine_loss;

/* Where updates stand. Each counts down, in ticks that learn. */
typedef struct nt_update_state {
    uint32_t until_start;
    uint32_t until_due;
    bool in_flight;
    bool late;
} nt_update_state;

typedef struct nt_statistics {
    nt_counter updates;
    nt_counter late_updates;
    nt_counter replaced_inputs;
    nt_counter limited_outputs;
    nt_counter replaced_outputs;
    nt_counter overruns;
    nt_counter skipped_periods;
    nt_histogram act;
    nt_histogram settle;
    nt_histogram wake;
} nt_statistics;

typedef enum nt_driver {
    NT_DRIVEN_BY_HOST,
    NT_DRIVEN_IN_REAL_TIME,
    NT_DRIVEN_FREE,
    NT_DRIVEN_OPEN_LOOP,
} nt_driver;

struct nt_engine {
    nt_backend *backend;
    char *inputs;        /* for the next act, laid out as in a frame */
    const char *outputs; /* of the latest act, or NULL */
    unsigned flags;      /* likewise */
    uint64_t tick;
    unsigned slot; /* the frame of the latest act */
    bool unsettled;
    bool has_ticked;
    bool faulted;
    nt_driver driver;
    atomic_bool stop;
    nt_update_state update;
    bool waits_for_updates;
    const char *unscored; /* the outputs of a frame whose losses are still to be read, or NULL */

    nt_engine_port **ports; /* the model's inputs, then its outputs, then the rest */
    size_t port_count;
    size_t port_capacity;
    nt_engine_node *nodes;
    nt_engine_tensor *tensors;
    size_t tensor_count;
    nt_engine_loss *losses;
    size_t loss_count;
    nt_engine_info info;

    nt_model_file file;
    nt_plan plan;
    nt_workers *workers;
    nt_sideline *sideline;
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

/* Clears each held value that its input would not take, as after a load from a wider range. */
void nt_engine_vet_inputs(nt_engine *engine);

/* Makes a frame that has acted the latest one, with its outputs guarded, and counts its tick. */
void nt_engine_show_frame(nt_engine *engine, nt_frame frame);

bool nt_engine_act(nt_engine *engine);
bool nt_engine_settle(nt_engine *engine);
/* Acts, and also settles if the back end gains by doing both at once. */
bool nt_engine_act_ahead(nt_engine *engine);

/* Settles, and then arms the next act if the back end does that and the ticks have a cadence. */
bool nt_engine_prepare(nt_engine *engine);

/* The clock of the next act. */
static inline nt_clock *nt_engine_clock(const nt_engine *engine) {
    return (nt_clock *)engine->inputs;
}

/* Sets up the clock, the updates and the list of losses. */
bool nt_engine_start_learning(nt_engine *engine);

/* Takes up updates from a saved state, which may come from another `every` or `delay`. */
bool nt_engine_resume_updates(nt_engine *engine, nt_update_state saved);

/* Decides which settle the tick in `frame` gets, and counts its part of an update as done. */
nt_routine nt_engine_choose_settle(nt_engine *engine, nt_frame frame);

/* Adds the losses among a settled frame's outputs to the statistics. Accepts NULL. */
void nt_engine_score(nt_engine *engine, const char *outputs);

/* Settles and waits for the device, so that the state is whole. The second is for the host's calls,
 * and refuses inside an open-loop run. */
bool nt_engine_finish(nt_engine *engine);
bool nt_engine_reach_boundary(nt_engine *engine);

/* Fails inside nt_run, whose callbacks cannot make the call `name`. */
bool nt_engine_outside_run(nt_engine *engine, const char *name);

/* Hands a failure, or a zeroed one for none, to a host whose `error` may be NULL. */
nt_status nt_write_error(const nt_failure *failure, nt_error *error);

/* Fills the host's struct, which may be older or newer than ours. */
void nt_write_sized(void *theirs, size_t their_size, const void *ours, size_t our_size);

/* Copies a struct that starts with its size over a zeroed one of today's size. */
bool nt_read_sized(void *ours, size_t our_size, const void *theirs, const char *name,
                   nt_failure *failure);

#endif
