/* The neurotick plugin ABI. This header stands alone, and a plugin links to nothing.
 *
 * A plugin is a shared object that exports `nt_plugin_entry`, or the same table that a host hands
 * to nt_open. Each entry of a model's `plugins` gets an instance, which lives like this:
 *
 *   create      [set-up]  reads its parameters, and names the ports that it feeds and watches
 *   activate    [set-up]  sees their sizes, and asks for its state
 *   before_act  [tick]    writes inputs
 *   after_act   [tick]    reads outputs, spikes and hidden state
 *   destroy     [set-up]
 *
 * Threads. [set-up] calls may block. They come from whichever thread opens, edits or closes the
 * engine, perhaps while an older instance ticks. [tick] calls come from the ticking thread, and
 * must not allocate, lock or do I/O. No two calls on one instance overlap, and an instance may call
 * its host only from within one. Keep no globals: two engines may run at once.
 *
 * Ownership. All that the host returns is the host's, and lasts until `destroy` has returned unless
 * the call says otherwise. The host copies all that it is given.
 *
 * Errors. A set-up call that fails notes why, with its place in the model, and returns something
 * harmless. So a plugin can read all its parameters and then ask `refused` once. The first failure
 * refuses the model, and so does a parameter that nothing has read.
 *
 * Compatibility. Within a major version, structs only grow at their end. A host takes a table that
 * is shorter or longer than its own. A plugin that needs a newer call checks the host's `size`. */
#ifndef NEUROTICK_PLUGIN_H
#define NEUROTICK_PLUGIN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define NT_PLUGIN_ABI_MAJOR 1
#define NT_PLUGIN_ABI_MINOR 0

/* What an input is at a tick for which it was not written: its last value, 0, or "no label". */
enum {
    NT_PLUGIN_LEVEL,
    NT_PLUGIN_EVENT,
    NT_PLUGIN_TARGET
};

/* Spikes are bits: neuron i is bit i % 32 of the uint32_t i / 32. */
enum {
    NT_PLUGIN_F32,
    NT_PLUGIN_F64,
    NT_PLUGIN_U32,
    NT_PLUGIN_I64,
    NT_PLUGIN_BIT
};

/* Its fields are 0 until `activate`. */
typedef struct nt_plugin_port {
    size_t size; /* its values, over all streams */
    uint32_t type;
    const char *const *columns; /* the channels' names, or NULL */
} nt_plugin_port;

typedef struct nt_plugin_group {
    const uint32_t *neurons; /* in the order of a drive's channels */
    size_t count;
} nt_plugin_group;

typedef struct nt_plugin_cell {
    const char *text;
    double number; /* NaN if the text is none */
} nt_plugin_cell;

/* Where another thread leaves data, by nt_inbox_put. */
typedef struct nt_inbox nt_inbox;

typedef struct nt_plugin_parcel {
    const void *data;
    size_t bytes;
    uint32_t shape[3]; /* whatever its sender says; for an image: rows, columns and channels */
    uint64_t number;   /* from 1, counting those that were passed over */
    int64_t sent_ns;   /* on CLOCK_MONOTONIC */
} nt_plugin_parcel;

typedef struct nt_plugin_host nt_plugin_host;
struct nt_plugin_host {
    uint32_t abi_major;
    uint32_t abi_minor;
    size_t size; /* sizeof(nt_plugin_host) */

    const char *name; /* of this entry in the model */
    int64_t period_ns;
    size_t streams; /* the model's `batch` */
    uint64_t seed;  /* follows from the model's and the name */

    /* ---- [set-up] ---- */

    /* Refuses the model. `key` is the parameter at fault, or NULL. */
    void (*refuse)(const nt_plugin_host *host, const char *key, const char *message);
    bool (*refused)(const nt_plugin_host *host);
    /* Zeroed memory, or NULL. */
    void *(*allocate)(const nt_plugin_host *host, size_t count, size_t size);

    /* A parameter's number of values: 0 if it is left out, and 1 unless it is a list. */
    size_t (*count)(const nt_plugin_host *host, const char *key);
    /* Each of the next four takes a fallback, spelt as in a model. With NULL the key is required.
     */
    const char *(*text)(const nt_plugin_host *host, const char *key, const char *fallback);
    double (*number)(const nt_plugin_host *host, const char *key, const char *fallback,
                     double least, double most);
    /* Takes one number for all, or `count` of them. */
    void (*numbers)(const nt_plugin_host *host, const char *key, const char *fallback,
                    double *values, size_t count);
    /* A duration, in whole periods. */
    uint64_t (*ticks)(const nt_plugin_host *host, const char *key, const char *fallback);
    /* The position among `choices`, which end with NULL. The first is the fallback. */
    size_t (*choice)(const nt_plugin_host *host, const char *key, const char *const *choices);
    /* One text of a list. */
    const char *(*item)(const nt_plugin_host *host, const char *key, size_t index);
    /* The same as the path of a data file. If that changes, a reload makes a new instance. */
    const char *(*file)(const nt_plugin_host *host, const char *key, size_t index);
    /* A column of the CSV file that `key` names, by the first of `names` that it has. Those end
     * with NULL. With none of them, it returns NULL, which is a failure if `required`. */
    const nt_plugin_cell *(*column)(const nt_plugin_host *host, const char *key,
                                    const char *const *names, bool required, size_t *rows);

    /* `node` may be NULL if the model has just one network. */
    nt_plugin_group (*group)(const nt_plugin_host *host, const char *node, const char *name);
    /* NULL past the last neuron. */
    const char *(*neuron_id)(const nt_plugin_host *host, const char *node, uint32_t neuron);
    /* UINT32_MAX, which is no failure, if there is none. */
    uint32_t (*neuron_index)(const nt_plugin_host *host, const char *node, const char *id);
    /* It is the engine's, and the same for every instance that names it. */
    nt_inbox *(*inbox)(const nt_plugin_host *host, const char *name);

    /* ---- [create] For both, `channels` is what one stream must have, or 0 for any number. ---- */

    /* An input to write. If the model has none of that name, this declares it, as `kind`. */
    const nt_plugin_port *(*feed)(const nt_plugin_host *host, const char *name, size_t channels,
                                  uint32_t kind);
    /* An output, or else any port or tensor, such as "brain.spikes" or "core.state". It rides in
     * each tick's frame, so reading it waits for no device. */
    const nt_plugin_port *(*watch)(const nt_plugin_host *host, const char *name, size_t channels);

    /* ---- [activate] ---- */

    /* Zeroed bytes, or NULL, for all that the plugin carries from tick to tick; no pointers. Ask
     * once, and write the first values. Between ticks, the host may replace them: from a
     * checkpoint, or from the instance before an edit, if the id, size and `version` are the same.
     */
    void *(*state)(const nt_plugin_host *host, size_t bytes, uint32_t version);

    /* ---- [tick] ---- */

    /* Sets an input for the next act, through its guard. It wins over what the host wrote before.
     */
    void (*write)(const nt_plugin_host *host, const nt_plugin_port *port, const float *values);
    /* The latest act's values, until this call to the plugin returns. In `before_act` that is NULL
     * at the first tick and after a load, so keep in the state what must go on exactly. */
    const void *(*read)(const nt_plugin_host *host, const nt_plugin_port *port);
    /* The newest parcel, until this call to the plugin returns. NULL if there has been none. */
    const nt_plugin_parcel *(*latest)(const nt_plugin_host *host, nt_inbox *inbox);
    /* Ends nt_run after this tick. */
    void (*stop)(const nt_plugin_host *host);

    /* ---- [set-up, tick] ---- */

    /* A line of up to 200 bytes, which another thread passes on. If 32 wait, it is dropped. */
    void (*log)(const nt_plugin_host *host, const char *text);

    /* ---- Lists of indices, as a `sparse` node reads them ---- */

    /* [create] Like `feed`, for a list of up to `most` indices that are each less than `below`. */
    const nt_plugin_port *(*feed_indices)(const nt_plugin_host *host, const char *name, size_t most,
                                          uint32_t below, uint32_t kind);
    /* [tick] Sets one stream's list. Indices that are too high or too many are skipped and counted.
     */
    void (*write_indices)(const nt_plugin_host *host, const nt_plugin_port *port, size_t stream,
                          const uint32_t *indices, size_t count);

    /* [tick] Like `read`, for one neuron of a spike port: a bit for each step of the tick at which
     * it fired. In a network that has no steps, that is 1 or 0. */
    uint32_t (*spike_steps)(const nt_plugin_host *host, const nt_plugin_port *port,
                            uint32_t neuron);

    /* [set-up] Like `number`, for one that must be whole. */
    int64_t (*integer)(const nt_plugin_host *host, const char *key, const char *fallback,
                       int64_t least, int64_t most);
    /* [tick] Moves each of an input's values to the nearest that its guard takes. True if none had
     * to move. The guard answers any other with the last good one, which may be long out of date.
     */
    bool (*confine)(const nt_plugin_host *host, const nt_plugin_port *port, float *values);
};

typedef struct nt_plugin_class {
    uint32_t abi_major;
    uint32_t abi_minor;
    size_t size;    /* sizeof(nt_plugin_class) */
    const char *id; /* what a model's `use` says */

    /* [set-up] Returns the instance, which the other calls get. NULL is a failure. */
    void *(*create)(const nt_plugin_host *host);

    /* The rest may be NULL. */

    /* [set-up] For every instance that `create` returned, also one that then failed. */
    void (*destroy)(void *plugin);
    /* [set-up] */
    void (*activate)(void *plugin);
    /* [tick] In the model's order, both of them, within nt_act. */
    void (*before_act)(void *plugin, uint64_t tick);
    void (*after_act)(void *plugin, uint64_t tick);
} nt_plugin_class;

/* The start of a table's initialiser. */
#define NT_PLUGIN_HEAD NT_PLUGIN_ABI_MAJOR, NT_PLUGIN_ABI_MINOR, sizeof(nt_plugin_class)

/* What a plugin's library defines. */
__attribute__((visibility("default"))) extern const nt_plugin_class nt_plugin_entry;

#ifdef __cplusplus
}
#endif

#endif
