/* Chooses the hardware that an engine runs on, and opens a back end there for each instance. */
#ifndef NT_RUNTIME_INSTANCE_SELECT_BACKEND_H
#define NT_RUNTIME_INSTANCE_SELECT_BACKEND_H

#include "runtime/instance/instance.h"
#include "runtime/system/workers.h"

/* Where all of an engine's instances run. It is chosen at open. */
typedef struct nt_hardware {
    bool cuda;
    nt_cuda_settings gpu;
    nt_cuda_shared gpu_shared;
    int launch; /* an nt_launch_choice that overrides the model's, or -1 */
    nt_simd simd;
    nt_workers *workers;
    nt_executor
        stand_in; /* for the workers while an instance warms up, since the ticks have them */
    char device[sizeof(((nt_backend *)0)->description)]; /* the host may keep it through edits */
    char reason[sizeof(((nt_failure *)0)->message)];
} nt_hardware;

/* Gives a described instance its back end. */
bool nt_hardware_open(nt_hardware *hardware, nt_instance *instance, nt_failure *failure);

/* Chooses the hardware, and builds an engine's first instance there. Where `auto` falls back from a
 * GPU to the CPU, it replaces `*first`, with NULL if that fails. */
bool nt_hardware_select_backend(nt_hardware *hardware, const nt_options *options,
                                nt_instance **first, nt_named_list *losses, nt_failure *failure);

#endif
