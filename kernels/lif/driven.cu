/* Launches the step of the driven neurons, as one block or as a link. */
#include "kernels/chain/link.cuh"

static_assert(NT_LIF_MAX_LATE == NT_LIF_LATE_EACH * NT_CHAIN_THREADS);

nt_launch nt_lif_driven_cuda(const void *arguments, const nt_target *target) {
    const size_t words = static_cast<const nt_lif_driven_arguments *>(arguments)->words;
    return nt_link_launch_in_one_block<nt_lif_driven_link>(
        nt_divide_up(words, NT_LIF_LATE_EACH) * NT_WARP, target);
}
