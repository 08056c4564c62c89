/* Launches the dense layer. */
#include "kernels/dense/dense.cuh"

#include "kernels/chain/link.cuh"

nt_launch nt_dense_cuda(const void *arguments, const nt_target *target) {
    const auto *a = static_cast<const nt_dense_arguments *>(arguments);
    size_t outputs = size_t(a->rows) * a->outputs;
    return nt_link_launch<nt_dense_arguments>(NT_LINK_DENSE, outputs * NT_WARP,
                                              outputs * nt_round_up(a->inputs, NT_WARP), target);
}
