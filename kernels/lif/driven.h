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

typedef struct nt_lif_driven_arguments {
    const nt_lif_arguments *network; /* in the device's memory */
    uint32_t injections;
    uint32_t words;
    uint32_t *late_out; /* [words]: a bit for each injection; a neuron's first has its spike */
} nt_lif_driven_arguments;

NT_KERNEL_DECLARE(lif_driven);

NT_END_C

#endif
