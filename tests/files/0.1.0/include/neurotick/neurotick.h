/* neurotick: runs a neural model inside a real-time loop.
 *
 * Threads. An engine is used by one thread at a time, except for the calls marked [any thread].
 * Engines are independent of each other.
 *
 * Time. A call marked [tick] allocates nothing, takes no lock and does no I/O, even when it fails;
 * on a GPU, the driver's launch call is the one exception. A call marked [blocks] first settles
 * the tick under way and waits for the device.
 *
 * Errors. A call that fails returns a status other than NT_OK, NULL or NT_NO_PORT, and changes
 * nothing; nt_last_error then has the reason. After NT_ERROR_DEVICE, close the engine.
 *
 * Compatibility. Structs only ever grow at their end. Those that you fill start with their own
 * size, and 0 in any other field means its default.
 *
 * Returned pointers belong to the engine, and last until it is closed unless the call says
 * otherwise. Those marked [until rebuilt] end when an edit rebuilds the model, which happens only
 * inside a call that acts, settles or blocks, and raises nt_describe's `generation`. */
#ifndef NEUROTICK_NEUROTICK_H
#define NEUROTICK_NEUROTICK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define NT_API __attribute__((visibility("default")))

/* Such as "0.1.0". */
NT_API const char *nt_version(void);

typedef enum nt_status {
    NT_OK,
    NT_ERROR_MODEL,    /* the model file or an override */
    NT_ERROR_DATA,     /* a file that the model names */
    NT_ERROR_ARGUMENT, /* a wrong call */
    NT_ERROR_MEMORY,
    NT_ERROR_DEVICE, /* the back end is not there, or has failed */
    NT_ERROR_SYSTEM, /* the operating system refused something */
} nt_status;

typedef struct nt_error {
    nt_status status;
    char message[1024];
} nt_error;

/* ---- Opening ---- */

typedef struct nt_engine nt_engine;
struct nt_plugin_class; /* see plugin.h */

typedef struct nt_options {
    size_t size;                  /* sizeof(nt_options) */
    const char *data_directory;   /* searched for data files before the model's own folder */
    const char *backend;          /* "auto", "cpu" or "cuda"; overrides the model's */
    const char *simd;             /* "scalar", "avx2", "avx512" or "neon"; default: the best */
    const char *const *overrides; /* each "dotted.path=value" */
    size_t override_count;
    unsigned threads;          /* for the CPU back end, the caller's included; default 1 */
    int device;                /* the CUDA device's number */
    int64_t device_timeout_ns; /* how long a GPU may take to answer; default 2 s */
    /* Called from within nt_open while a data file loads, last with a fraction of 1. */
    void (*progress)(void *user, const char *file, double fraction);
    void *user;
    uint64_t no_graphs; /* not 0: launch CUDA kernels one by one */
    /* Not 0: nt_settle and nt_step wait for an update that is due, so that a simulation repeats
     * exactly. Otherwise they never block, and such an update is late. */
    uint64_t wait_for_updates;
    const char *launch;      /* "on_time" or "armed"; overrides the model's */
    const char *plugin_path; /* folders to search first, with ':' between them */
    const struct nt_plugin_class *const *plugins; /* found by their ids, ahead of any file */
    size_t plugin_count;                          /* each must outlive the engine */
    uint64_t no_stream; /* not 0: check the model's `stream`, and publish nothing */
} nt_options;

/* `options` and `error` may be NULL. */
NT_API nt_engine *nt_open(const char *path, const nt_options *options, nt_error *error);

/* Opens a model held in memory. `name` stands for its path, in messages and to find data files. */
NT_API nt_engine *nt_open_text(const char *text, const char *name, const nt_options *options,
                               nt_error *error);

/* Accepts NULL. */
NT_API void nt_close(nt_engine *engine);

/* [tick] Why the last failed call failed. The text lasts until the next one does. */
NT_API const char *nt_last_error(const nt_engine *engine);

typedef struct nt_engine_info {
    const char *backend; /* "cpu" or "cuda" */
    const char *device;  /* such as "avx2, 2 threads" */
    const char *reason;  /* why that back end */
    int64_t period_ns;
    size_t node_count;
    size_t model_bytes;  /* tensors, tables and scratch */
    size_t device_bytes; /* all that is held on a GPU */
    unsigned act_launches;
    unsigned settle_launches;
    size_t batch;        /* the number of streams */
    uint64_t generation; /* how often the model has been rebuilt */
} nt_engine_info;

NT_API const nt_engine_info *nt_describe(const nt_engine *engine);

typedef struct nt_node_info {
    const char *name;
    const char *op;
    const char *summary;
    size_t bytes;
} nt_node_info;

/* [until rebuilt] In running order; NULL past the last. */
NT_API const nt_node_info *nt_node_at(const nt_engine *engine, size_t index);

/* [until rebuilt] The paths of the data files and weights that the model read; NULL past the last.
 */
NT_API const char *nt_data_file_at(const nt_engine *engine, size_t index);

/* ---- Ports ---- */

/* Handles count up from 0, and each keeps its port through every edit. Looking a port up by name
 * also binds it: an edit that would remove it, or change its size or channels, is refused. */
typedef int32_t nt_port;
#define NT_NO_PORT (-1)

typedef enum nt_type {
    NT_F32,
    NT_F64,
    NT_U32,
    NT_I64,
    NT_BIT
} nt_type;

typedef enum nt_port_kind {
    NT_PORT_INPUT,
    NT_PORT_OUTPUT,
    NT_PORT_SPIKES,
    NT_PORT_TAP,
    NT_PORT_GONE, /* an edit removed it; its size is 0 */
} nt_port_kind;

/* What an input is at a tick for which it was not written. */
typedef enum nt_input_kind {
    NT_LEVEL,  /* its last value, at first 0 */
    NT_EVENT,  /* 0 */
    NT_TARGET, /* NaN, which means "no label" */
} nt_input_kind;

typedef struct nt_port_info {
    const char *name;
    nt_port_kind kind;
    nt_type type;
    size_t size;                /* channels times streams, or neurons */
    const char *const *columns; /* the channels' names, or NULL */
    const char *node;           /* whose values these are; NULL for an input's */
    nt_input_kind input_kind;
    size_t streams; /* its values are [streams, channels] */
    size_t indices; /* not 0: an input that is a list of indices below this, with a channel for each
                       place */
    size_t steps;   /* not 0: spikes that each fall in one of so many steps of their tick */
} nt_port_info;

NT_API nt_port nt_input(nt_engine *engine, const char *name);
NT_API nt_port nt_output(nt_engine *engine, const char *name);

/* A spiking node's spikes. `node` may be NULL if the model has just one. */
NT_API nt_port nt_spikes(nt_engine *engine, const char *node);

/* A tensor or node port, such as "brain.v", to read every tick, as act leaves it. A new tap
 * blocks, and must be made before the first tick; those in the model's `taps` can be looked up at
 * any time. */
NT_API nt_port nt_tap(nt_engine *engine, const char *name);

/* [tick] The port as it is now; NULL past the last. */
NT_API const nt_port_info *nt_port_at(const nt_engine *engine, nt_port port);

/* [tick] Sets an input for the next act. `count` must be the port's size. A value that is not
 * finite, or outside the input's range, counts as not written, and sets NT_INPUT_REPLACED. */
NT_API nt_status nt_write(nt_engine *engine, nt_port port, const float *values, size_t count);

/* [tick] Sets one stream's list, for an input with `indices`. `count` is at most its channels. An
 * index that is too high is skipped and counted. nt_write takes such an input too, as whole numbers
 * with -1 in each empty place. */
NT_API nt_status nt_write_indices(nt_engine *engine, nt_port port, size_t stream,
                                  const uint32_t *indices, size_t count);

/* [tick] Copies an f32 output or tap of the latest act. `count` must be the port's size. */
NT_API nt_status nt_read(nt_engine *engine, nt_port port, float *values, size_t count);

/* [tick] An output, tap or spike port of the latest act, in place, until the next call that acts or
 * blocks. Spikes are uint32_t words: neuron i is bit i % 32 of word i / 32. */
NT_API const void *nt_view(nt_engine *engine, nt_port port);

/* [tick] Lists the first `capacity` spikes of the latest act, ascending. `*count` is the number of
 * all of them; the port's size is always enough. */
NT_API nt_status nt_read_spikes(nt_engine *engine, nt_port port, uint32_t *neurons, size_t capacity,
                                size_t *count);

/* [tick] When a neuron fired in the latest act, as a bit for each of the port's `steps`; or 1 if
 * the port has none. It is 0 if the neuron did not fire, and if the call fails. */
NT_API uint32_t nt_spike_steps(nt_engine *engine, nt_port port, uint32_t neuron);

/* [tick] nt_read_spikes, with each one's nt_spike_steps in `steps`, unless that is NULL. */
NT_API nt_status nt_read_spike_steps(nt_engine *engine, nt_port port, uint32_t *neurons,
                                     uint32_t *steps, size_t capacity, size_t *count);

/* ---- Ticking ---- */

/* [tick] Turns the inputs into outputs, and returns when they are readable. If the tick before
 * was not settled, it is now, at the cost of latency. */
NT_API nt_status nt_act(nt_engine *engine);

/* [tick] Does the rest of the tick. Call it once the outputs have left. Edits and snapshots that
 * wait are taken up here. On a GPU it returns while the work goes on, and with armed launch it arms
 * the next act. A call that blocks disarms that, and calling this again arms it anew. */
NT_API nt_status nt_settle(nt_engine *engine);

/* [tick] Acts, then settles. */
NT_API nt_status nt_step(nt_engine *engine);

/* [blocks] Returns once the device, and any update beside the ticks, has done all its work. */
NT_API nt_status nt_finish(nt_engine *engine);

/* [tick] From the next act, one stream starts afresh: cells and histories forget its past, and its
 * earlier outputs get no more labels. What was learned stays. Not for models that spike. */
NT_API nt_status nt_reset_stream(nt_engine *engine, size_t stream);

/* [tick] The number of the next tick to act, from 0. */
NT_API uint64_t nt_tick(const nt_engine *engine);

enum {
    NT_INPUT_REPLACED = 1 << 0,
    NT_OUTPUT_LIMITED = 1 << 1,  /* by its min, max or max_rate */
    NT_OUTPUT_REPLACED = 1 << 2, /* by its fallback */
    NT_OUTPUT_FADING = 1 << 3,
    /* These three tell of what happened since the act before. */
    NT_GRADIENT_SKIPPED = 1 << 4,
    NT_ROLLED_BACK = 1 << 5,
    NT_EDITED = 1 << 6,
};

/* [tick] What the guards did for the latest act, as those bits. */
NT_API unsigned nt_tick_flags(const nt_engine *engine);

typedef enum nt_pace {
    NT_PACE_REAL_TIME, /* a tick each period, on absolute deadlines; missed ones are skipped */
    NT_PACE_FREE,      /* as fast as possible, one tick at a time */
    /* The same results, for inputs that do not depend on outputs. A GPU replays many ticks at
     * once, so `before` runs up to 64 ticks ahead of `after`, and those ticks still complete
     * after a stop. The callbacks cannot make calls that block. */
    NT_PACE_OPEN_LOOP,
} nt_pace;

/* Returns false to end the run. */
typedef bool nt_tick_callback(nt_engine *engine, uint64_t tick, void *user);

typedef struct nt_run_options {
    size_t size;              /* sizeof(nt_run_options) */
    uint64_t ticks;           /* 0: until stopped */
    nt_tick_callback *before; /* writes inputs; false means that this tick does not run */
    nt_tick_callback *after;  /* reads outputs, between act and settle */
    void *user;
    int64_t spin_ns; /* how long before a deadline to stop sleeping; default 200 us */
    nt_pace pace;
    int priority; /* 1 to 99: run under SCHED_FIFO */
    int cpu;      /* with `pin`, the core to run on */
    bool pin;
    bool lock_memory; /* mlockall, which stays in force after the run */
    bool reserved[2];
} nt_run_options;

/* Ticks on the calling thread, whose pinning and priority are put back afterwards. If either, or
 * locking memory, is not permitted, it fails before the first tick. */
NT_API nt_status nt_run(nt_engine *engine, const nt_run_options *options);

/* [any thread, and signal handlers] Ends the current run, or else the next, at a tick's end. */
NT_API void nt_stop(nt_engine *engine);

/* ---- Statistics ---- */

/* Percentiles are rounded up, by less than 1 %. */
typedef struct nt_latency {
    uint64_t count;
    uint64_t mean_ns;
    uint64_t p50_ns;
    uint64_t p99_ns;
    uint64_t p999_ns;
    uint64_t max_ns;
} nt_latency;

typedef struct nt_stats {
    uint64_t ticks;
    uint64_t overruns;        /* real-time ticks that ended after the next one was due */
    uint64_t skipped_periods; /* the deadlines that those passed */
    double tick_ns;           /* the mean time in act plus settle */
    nt_latency act;           /* where many ticks replay at once, each one's share of that time */
    nt_latency settle;        /* on a GPU, the time to launch it */
    nt_latency wake;          /* how long after its deadline a real-time tick began */
    uint64_t updates;         /* by gradients, including those that found no label */
    uint64_t late_updates;    /* those that were postponed, since they were not ready when due */
    /* With armed launch: */
    uint64_t armed_acts;      /* acts that were waiting for their inputs, and answered */
    uint64_t give_ups;        /* those that had waited their time by then */
    uint64_t second_attempts; /* acts that were launched again, on time, after a give-up */
    uint64_t disarms;         /* those that were called off */
    uint64_t replaced_inputs; /* these three count single values */
    uint64_t limited_outputs;
    uint64_t replaced_outputs;
    uint64_t skipped_gradients; /* updates whose gradient was not finite */
    uint64_t rollbacks;
    uint64_t reloads; /* edits of any kind that were accepted */
    uint64_t reload_errors;
    uint64_t saves;
    uint64_t save_errors;
    nt_latency boundary;   /* what the ticking thread spent on an edit or a snapshot, in one tick */
    uint64_t stream_drops; /* records that were not published, since that had fallen behind */
    uint64_t skipped_indices; /* those of lists that were out of range */
} nt_stats;

/* [any thread] `size` is sizeof(nt_stats). */
NT_API void nt_stats_read(const nt_engine *engine, nt_stats *stats, size_t size);

typedef struct nt_bucket {
    uint64_t up_to_ns;
    uint64_t count;
} nt_bucket;

/* [any thread] Lists the first `capacity` buckets of act's latency that are not empty, ascending.
 * Returns the number of all of them. */
NT_API size_t nt_stats_histogram(const nt_engine *engine, nt_bucket *buckets, size_t capacity);

/* [tick] */
NT_API void nt_stats_clear(nt_engine *engine);

/* ---- Learning ---- */

/* [tick] Switches learning by gradients, RLS and warm-ups on or off, from the next act. It starts
 * on. While it is off their parameters stay as they are, and labels are scored and dropped. */
NT_API void nt_set_learning(nt_engine *engine, bool on);

/* The loss of outputs as they were sent, before anything was learned from their labels. On a GPU it
 * is a tick behind, until a call that blocks. With no labels yet, the means are NaN. */
typedef struct nt_loss {
    const char *name; /* "learn", or an rls node's */
    uint64_t ticks;   /* those with a label, since the statistics were cleared */
    double latest;
    double recent; /* over about the last 1,000 of them */
    double mean;
    uint64_t latest_tick; /* the one whose label gave `latest` */
} nt_loss;

/* [any thread] An edit may add or remove one. `size` is sizeof(nt_loss). False past the last. */
NT_API bool nt_loss_at(const nt_engine *engine, size_t index, nt_loss *loss, size_t size);

/* ---- Neurons. [until rebuilt] `node` may be NULL if the model has just one network. ---- */

typedef struct nt_group_info {
    const char *name;
    const uint32_t *neurons; /* in the order of a drive's channels */
    size_t count;
} nt_group_info;

NT_API const nt_group_info *nt_group(nt_engine *engine, const char *node, const char *name);

/* NULL past the last. */
NT_API const nt_group_info *nt_group_at(const nt_engine *engine, const char *node, size_t index);

/* The id as its file spells it; NULL past the last neuron. */
NT_API const char *nt_neuron_id(const nt_engine *engine, const char *node, uint32_t neuron);

NT_API nt_status nt_neuron_index(nt_engine *engine, const char *node, const char *id,
                                 uint32_t *neuron);

/* ---- Streaming. stream.h has the other end. ---- */

/* Where the model's `stream` publishes, or NULL. It lasts until the next edit. */
NT_API const char *nt_stream_address(const nt_engine *engine);

/* How many subscribers are connected there. It locks. */
NT_API size_t nt_stream_subscribers(const nt_engine *engine);

/* ---- Plugins ---- */

/* The name of the last plugin that feeds an input, or NULL. */
NT_API const char *nt_fed_by(const nt_engine *engine, nt_port port);

/* The times are of both its calls together, at one tick in 64. */
typedef struct nt_plugin_stats {
    const char *name;
    uint64_t timed_ticks;
    uint64_t mean_ns;
    uint64_t max_ns;
    uint64_t dropped_logs;
} nt_plugin_stats;

/* [any thread] `size` is sizeof(nt_plugin_stats). False past the last. */
NT_API bool nt_plugin_at(const nt_engine *engine, size_t index, nt_plugin_stats *stats,
                         size_t size);

/* An inbox takes data, such as a camera's frames, from one other thread to the plugins that name
 * it. A tick sees the newest whole parcel, and neither side ever waits. It outlasts every edit. */
typedef struct nt_inbox nt_inbox;

/* [blocks] `capacity` is the most bytes in a parcel, and cannot grow later. NULL if it fails. */
NT_API nt_inbox *nt_inbox_open(nt_engine *engine, const char *name, size_t capacity);

/* [tick, any one thread] Copies a parcel in. `shape` has three numbers, or is NULL. False if it is
 * over the capacity. */
NT_API bool nt_inbox_put(nt_inbox *inbox, const void *data, size_t bytes, const uint32_t *shape);

/* ---- Tensors and snapshots ---- */

typedef enum nt_role {
    NT_CONSTANT,
    NT_PARAMETER,
    NT_STATE,
    NT_LEARNING, /* a learner's memory of its progress, such as Adam's moments */
} nt_role;

typedef struct nt_tensor_info {
    const char *name; /* "node.tensor" */
    nt_type type;
    nt_role role;
    size_t rank;
    const size_t *shape;
    size_t count;
    size_t bytes;
} nt_tensor_info;

/* [until rebuilt] */
NT_API const nt_tensor_info *nt_tensor_find(nt_engine *engine, const char *name);

/* [until rebuilt] NULL past the last. */
NT_API const nt_tensor_info *nt_tensor_at(const nt_engine *engine, size_t index);

/* [blocks] `bytes` must be the tensor's. Constants cannot be written. */
NT_API nt_status nt_tensor_read(nt_engine *engine, const char *name, void *data, size_t bytes);
NT_API nt_status nt_tensor_write(nt_engine *engine, const char *name, const void *data,
                                 size_t bytes);

typedef enum nt_reset_scope {
    NT_RESET_STATE, /* keeps what was learned, but not what was recorded for replay */
    NT_RESET_ALL,   /* as just opened, but for nt_set_learning and the statistics */
} nt_reset_scope;

/* [blocks] Also returns the tick and the inputs to their first values. */
NT_API nt_status nt_reset(nt_engine *engine, nt_reset_scope scope);

/* Parameters, state, an update in flight, held inputs and the tick, in memory. It outlives its
 * engine. */
typedef struct nt_snapshot nt_snapshot;

/* [blocks] */
NT_API nt_snapshot *nt_snapshot_take(nt_engine *engine);

/* [blocks] Into any engine of the same model, on either back end. */
NT_API nt_status nt_snapshot_restore(nt_engine *engine, const nt_snapshot *snapshot);

/* Accepts NULL. */
NT_API void nt_snapshot_free(nt_snapshot *snapshot);

/* ---- Checkpoints: snapshots as files ---- */

/* [any thread] Replaces the file atomically and durably, and keeps the one before as PATH.previous.
 * `error` may be NULL. */
NT_API nt_status nt_snapshot_write(const nt_snapshot *snapshot, const char *path, nt_error *error);

/* [any thread] */
NT_API nt_snapshot *nt_snapshot_read(const char *path, nt_error *error);

/* [blocks] These take and write a snapshot, or read and restore one. */
NT_API nt_status nt_save(nt_engine *engine, const char *path);
NT_API nt_status nt_load(nt_engine *engine, const char *path);

/* [blocks] Writes the parameters as safetensors, with those of each node that has `quantize` as
 * 16-bit integers beside their scale. The file is replaced as a checkpoint is. */
NT_API nt_status nt_save_integers(nt_engine *engine, const char *path);

/* ---- Changing it while it runs ---- */

typedef enum nt_command {
    NT_RELOAD, /* reads the model's file again, or takes the argument as its text */
    NT_SET,    /* adds the override "dotted.path=value" */
    NT_UNSET,  /* removes the override of "dotted.path" */
    NT_REVERT, /* goes back to the model and weights from before the last edit */
    NT_SAVE,   /* to the argument's path, or with none to nt_services' checkpoint */
    NT_FREEZE, /* switches learning off */
    NT_UNFREEZE,
    NT_GET, /* answers with the value of "dotted.path", or with all keys under it */
} nt_command;

/* [blocks] Carries a command out on this thread. `argument` is NULL where there is none. */
NT_API nt_status nt_command_run(nt_engine *engine, nt_command command, const char *argument);

/* What the last one that succeeded had to say, in whole lines. It lasts until the next. */
NT_API const char *nt_last_answer(const nt_engine *engine);

/* [any thread] Queues a command for the engine's own thread, which does the slow work beside the
 * ticks. It takes effect in a later nt_settle, and its outcome is a notice. This call allocates and
 * locks. `error` may be NULL. */
NT_API nt_status nt_command_post(nt_engine *engine, nt_command command, const char *argument,
                                 nt_error *error);

/* [tick, any thread, and signal handlers] The same for NT_RELOAD with no argument. */
NT_API void nt_reload_soon(nt_engine *engine);

typedef enum nt_notice_kind {
    NT_NOTICE_COMMAND, /* one that was posted, or came from the watch or the socket */
    NT_NOTICE_AUTOSAVE,
    NT_NOTICE_ROLLBACK,
    NT_NOTICE_PLUGIN, /* a line that one logged, after its name */
} nt_notice_kind;

typedef struct nt_notice {
    nt_notice_kind kind;
    nt_command command; /* for the first kind */
    nt_status status;
    const char *text; /* whole lines: the answer, or the reason; it lasts for the call */
} nt_notice;

/* What the engine does by itself, beside the ticks. */
typedef struct nt_services {
    size_t size;            /* sizeof(nt_services) */
    uint64_t watch;         /* not 0: reload when the model or a network's file is saved */
    const char *checkpoint; /* where autosaves go, and NT_SAVE with no path */
    int64_t autosave_ns;    /* 0 for never */
    const char *socket;     /* a path at which `neurotick ctl` can reach it */
    /* Called on the engine's own thread, or within a call that blocks. It can make only [any
     * thread] calls. */
    void (*notify)(void *user, const nt_notice *notice);
    void *user;
} nt_services;

/* [blocks] Replaces the services; NULL ends them. There are none at first. */
NT_API nt_status nt_serve(nt_engine *engine, const nt_services *services);

#ifdef __cplusplus
}
#endif

#endif
