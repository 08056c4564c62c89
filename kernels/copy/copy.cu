/* Launches the copy kernel. */
#include "kernels/copy/copy.cuh"

#include "kernels/chain/link.cuh"

nt_launch nt_copy_cuda(const void *arguments, const nt_target *target) {
    size_t words = static_cast<const nt_copy_arguments *>(arguments)->words;
    return nt_link_launch<nt_copy_arguments>(NT_LINK_COPY, words, words, target);
}
