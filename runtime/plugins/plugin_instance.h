/* One instance of a plugin, with all that the host keeps for it. */
#ifndef NT_RUNTIME_PLUGINS_PLUGIN_INSTANCE_H
#define NT_RUNTIME_PLUGINS_PLUGIN_INSTANCE_H

#include "kernels/support/counter.h"
#include "runtime/plugins/cue.h"
#include "runtime/plugins/library.h"
#include "runtime/ports/io.h"
#include "runtime/stats/named_list.h"

#define NT_LOG_LINES 32
#define NT_LOG_BYTES 201

/* What all of an engine's plugins share. It starts zeroed but for `io`. */
typedef struct nt_plugin_shared {
    nt_io *io;
    nt_plugin_finder finder;
    nt_named_list times; /* of nt_plugin_times */
    nt_named_list inboxes;
    uint64_t acts;
} nt_plugin_shared;

typedef struct nt_plugin_times {
    nt_named_entry entry;
    nt_counter ticks;
    nt_counter total_ns;
    nt_counter max_ns;
    nt_counter dropped_logs;
} nt_plugin_times;

typedef struct nt_binding nt_binding;
struct nt_binding {
    nt_plugin_port port;
    nt_binding *next;
    const char *name;
    nt_place place;
    bool feeds;
    size_t channels;
    nt_input_hold hold;
    uint32_t indices;
    nt_port handle;
};

typedef struct nt_stamped_file nt_stamped_file;
struct nt_stamped_file {
    nt_stamped_file *next;
    const char *path;
    uint64_t stamp;
};

typedef enum nt_plugin_phase {
    NT_PLUGIN_IS_CREATING,
    NT_PLUGIN_IS_ACTIVATING,
    NT_PLUGIN_IS_RUNNING,
    NT_PLUGIN_IS_ENDING,
} nt_plugin_phase;

typedef struct nt_plugin_instance {
    nt_plugin_host host; /* first, so that its calls find the rest */
    nt_plugin_library library;
    void *self; /* what its `create` returned */
    nt_plugin_phase phase;
    nt_plugin_shared *shared;
    nt_plugin_times *times;
    int64_t timed_ns; /* of this tick's before_act */
    unsigned holders;
    nt_cue cue;
    bool needs_real_time;
    bool told_of_steps; /* that a port has too many for `spike_steps` */

    nt_model_file *file; /* that it was created from */
    const nt_value *entry;
    nt_names asked; /* the parameters that it has asked for */
    nt_failure failure;
    nt_binding *bindings;
    nt_stamped_file *files;

    void *state;
    void *first_state;
    size_t state_bytes;         /* whole 32-bit words */
    uint64_t state_fingerprint; /* of its id, size and version */

    char lines[NT_LOG_LINES][NT_LOG_BYTES];
    _Atomic uint64_t logged;
    _Atomic uint64_t passed_on;
    nt_pool pool;
} nt_plugin_instance;

/* Loads and creates the plugin of one of the file's entries. Returns it held once, or NULL. */
nt_plugin_instance *nt_plugin_instance_create(nt_plugin_shared *shared, nt_model_file *file,
                                              const nt_value *entry, nt_failure *failure);

/* Adds the plugin's inputs and taps to a model. */
bool nt_plugin_instance_declare(const nt_plugin_instance *plugin, nt_model_file *file,
                                nt_failure *failure);

bool nt_plugin_instance_activate(nt_plugin_instance *plugin, const nt_port_table *table,
                                 nt_failure *failure);

/* For a plugin that runs: whether it would be created and activated just the same again. */
bool nt_plugin_instance_suits(const nt_plugin_instance *plugin, const nt_model_file *file,
                              const nt_value *entry);
bool nt_plugin_instance_suits_ports(const nt_plugin_instance *plugin, const nt_port_table *table);

/* Accepts NULL. */
void nt_plugin_instance_drop(nt_plugin_instance *plugin);

/* ---- For the files that make up the host's table ---- */

static inline nt_plugin_instance *nt_plugin_instance_of(const nt_plugin_host *host) {
    return (nt_plugin_instance *)host;
}

/* Whether a set-up call may go ahead: it is the time for it, and nothing has failed. */
static inline bool nt_plugin_instance_may_set_up(const nt_plugin_instance *plugin) {
    return plugin->phase <= NT_PLUGIN_IS_ACTIVATING && !plugin->failure.kind;
}

/* Where a parameter's own text stands, if that is what `text` is; or else the plugin's name. */
const nt_place *nt_plugin_instance_place_of(const nt_plugin_instance *plugin, const char *text);

/* Each fills its part of the table. */
void nt_host_offer_parameters(nt_plugin_host *host);
void nt_host_offer_model(nt_plugin_host *host);
void nt_host_offer_ticks(nt_plugin_host *host);
void nt_host_offer_engine(nt_plugin_host *host);

/* Fails for a parameter that the plugin never asked for. */
bool nt_plugin_instance_check_parameters(nt_plugin_instance *plugin);

#endif
