/* Launches the step of the driven neurons, as one block or as all of a chain's. */
#include "kernels/chain/link.cuh"

nt_launch nt_lif_driven_cuda(const void *, const nt_target *target) {
    nt_launch launch = nt_link_launch<nt_lif_driven_link>(NT_CHAIN_THREADS, target);
    launch.blocks = 1;
    launch.threads = NT_CHAIN_THREADS;
    return launch;
}
