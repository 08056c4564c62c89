/* The end of a LIF network's armed act, on a GPU.
 *
 * Only the neurons that a drive or a stimulus reaches depend on this tick's inputs. So the sweep
 * steps all others before the doorbell, and their spikes cross the bus in the slack. It parks the
 * driven ones, which this kernel then steps. Their bits go to the host in a few words of their own.
 */
#ifndef NT_KERNELS_LIF_DRIVEN_H
#define NT_KERNELS_LIF_DRIVEN_H

#include "kernels/lif/lif.h"

NT_BEGIN_C

/* With more injections, one block would take longer than the whole sweep. */
#define NT_LIF_MAX_LATE 4096

/* A link has no room for all of nt_lif_arguments. From `drives` on, these are as there. */
typedef struct nt_lif_driven_arguments {
    uint32_t *late_out; /* [words]: a bit for each injection; a neuron's first has its spike */
    uint32_t words;
    uint32_t injection_count;
    uint32_t drives;
    const nt_lif_constants *constants;
    const nt_lif_stimulus *stimulus;
    const float *const *sources;
    const nt_lif_injection *injections;
    const int64_t *remaining;
    const nt_lif_parked *parked;
    uint32_t *spikes;
    float *pending_v;
} nt_lif_driven_arguments;

NT_KERNEL_DECLARE(lif_driven);

NT_END_C

#endif
