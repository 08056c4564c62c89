/* Launches the wait for the inputs, as one block or as all of a chain's. */
#include "kernels/chain/link.cuh"

static_assert(NT_WATCHED_BYTES + sizeof(nt_mailbox) == NT_CHAIN_THREADS * sizeof(uint4));

nt_launch nt_doorbell_cuda(const void *arguments, const nt_target *target) {
    const size_t threads =
        1 + static_cast<const nt_doorbell_arguments *>(arguments)->bytes / sizeof(uint4);
    nt_launch launch = nt_link_launch<nt_doorbell_link>(NT_CHAIN_THREADS, target);
    launch.blocks = 1;
    launch.threads = unsigned(nt_min_size(nt_round_up(threads, NT_WARP), NT_CHAIN_THREADS));
    return launch;
}
