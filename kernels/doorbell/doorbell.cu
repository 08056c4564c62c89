/* Launches the wait for the inputs, as one block or as a link. */
#include "kernels/chain/link.cuh"

static_assert(NT_WATCHED_BYTES + sizeof(nt_mailbox) == NT_CHAIN_THREADS * sizeof(uint4));

nt_launch nt_doorbell_cuda(const void *arguments, const nt_target *target) {
    const size_t threads =
        1 + static_cast<const nt_doorbell_arguments *>(arguments)->bytes / sizeof(uint4);
    return nt_link_launch_in_one_block<nt_doorbell_link>(threads, target);
}
