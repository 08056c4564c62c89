/* One build of a model: its plan, placed on a back end of its own. An edit that is more than live
 * keys makes a new one beside the one that ticks. */
#ifndef NT_RUNTIME_INSTANCE_INSTANCE_H
#define NT_RUNTIME_INSTANCE_INSTANCE_H

#include <neurotick/neurotick.h>

#include "graphs/backends/backend.h"
#include "runtime/checkpoint/weights.h"
#include "runtime/config/model_file.h"
#include "runtime/stats/losses.h"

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
    nt_running_loss **losses;  /* for each of the plan's loss slots */
    uint64_t *tallied;         /* for each of its tallies, since the statistics were cleared */
    nt_loaded_weights weights; /* set if it was described with new weights */
    nt_pool pool;
} nt_instance;

/* An instance is made in three steps: described, given a back end by select_backend.h, and built.
 * Taps may be added after the first step, which holds `file` and returns NULL if it fails. Only
 * `new_weights` must fit whole, since edits may have taken the model away from the weights that it
 * started with. */
nt_instance *nt_instance_describe(nt_model_file *file, bool new_weights, nt_failure *failure);
bool nt_instance_build(nt_instance *instance, nt_named_list *losses, nt_failure *failure);

/* Makes the lists of nodes, groups and tensors that the host sees. */
bool nt_instance_list_contents(nt_instance *instance, nt_failure *failure);

/* Compiles the instance again, for a plan that has gained a tap. No tensor changes. */
bool nt_instance_recompile(nt_instance *instance, nt_failure *failure);

/* These wait for the device. Writing needs a refresh after it. */
bool nt_instance_read(nt_instance *instance, const nt_tensor *tensor, void *data,
                      nt_failure *failure);
bool nt_instance_write(nt_instance *instance, const nt_tensor *tensor, const void *data,
                       nt_failure *failure);
bool nt_instance_refresh(nt_instance *instance, nt_failure *failure);

/* Accepts NULL. */
void nt_instance_free(nt_instance *instance);

#endif
