/* One build of a model: its plan, placed on a back end of its own. An edit that is more than live
 * keys makes a new one beside the one that ticks. */
#ifndef NT_RUNTIME_INSTANCE_INSTANCE_H
#define NT_RUNTIME_INSTANCE_INSTANCE_H

#include <neurotick/neurotick.h>

#include "graphs/backends/backend.h"
#include "runtime/config/model_file.h"
#include "runtime/stats/losses.h"
#include "runtime/system/workers.h"

/* Where all of an engine's instances run. It is chosen at open. */
typedef struct nt_hardware {
    bool cuda;
    nt_cuda_settings gpu;
    nt_cuda_shared gpu_shared;
    int launch; /* an nt_launch_choice that overrides the model's, or -1 */
    nt_simd simd;
    nt_workers *workers;
    nt_executor stand_in; /* for them, while an instance warms up: they belong to the ticks */
    char reason[sizeof(((nt_failure *)0)->message)];
} nt_hardware;

typedef struct nt_instance_node {
    nt_node_info info;
    const nt_connectome *connectome; /* or NULL */
    nt_group_info *groups;
} nt_instance_node;

typedef struct nt_instance_tensor {
    nt_tensor_info info;
    const nt_tensor *tensor;
    void *first; /* its first values; NULL for a constant */
} nt_instance_tensor;

typedef struct nt_instance {
    nt_model_file *file; /* its live keys may have changed since */
    nt_plan plan;
    nt_backend *backend;
    nt_job_thread *job_thread;
    nt_engine_info info;
    nt_instance_node *nodes;
    nt_instance_tensor *tensors;
    size_t tensor_count;
    nt_running_loss **losses; /* for each of the plan's reports */
    uint64_t *tallied;        /* for each of its tallies, since the statistics were cleared */
    /* These two are set if it was described with new weights. */
    const char *fresh_nodes; /* the names of those that `weights` leaves out, or NULL */
    uint64_t weights_digest;
    nt_pool pool;
} nt_instance;

/* An instance is made in three steps: described, given a back end, and built. Taps may be added
 * after the first, which holds `file` and returns NULL if it fails. Only `new_weights` must fit the
 * model: it may have been edited away from those that it started with. */
nt_instance *nt_instance_describe(nt_model_file *file, bool new_weights, nt_failure *failure);
bool nt_hardware_open(nt_hardware *hardware, nt_instance *instance, nt_failure *failure);
bool nt_instance_build(nt_instance *instance, nt_named_list *losses, nt_failure *failure);

/* Chooses the machine, and takes an engine's first instance through the last two steps there. Where
 * `auto` falls back from a GPU to the CPU, it replaces `*first`, with NULL if that fails. */
bool nt_hardware_select_backend(nt_hardware *hardware, const nt_options *options,
                                nt_instance **first, nt_named_list *losses, nt_failure *failure);

/* Makes the lists of nodes, groups and tensors that the host sees. */
bool nt_instance_list_contents(nt_instance *instance, nt_failure *failure);

/* Compiles it again, for a plan that has gained a tap. No tensor changes. */
bool nt_instance_recompile(nt_instance *instance, nt_failure *failure);

/* These wait for the device. Writing needs a rebuild after it. */
bool nt_instance_read(nt_instance *instance, const nt_tensor *tensor, void *data,
                      nt_failure *failure);
bool nt_instance_write(nt_instance *instance, const nt_tensor *tensor, const void *data,
                       nt_failure *failure);
bool nt_instance_refresh(nt_instance *instance, nt_failure *failure);

/* Accepts NULL. */
void nt_instance_free(nt_instance *instance);

#endif
