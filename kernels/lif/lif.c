/* The LIF kernels, as the back ends see them. */
#include "kernels/lif/lif.h"

#define LIF_KERNEL(name)                                                                           \
    { #name, sizeof(nt_lif_arguments), NT_SIMD_BUILDS(name), NT_CUDA(name##_cuda), true }

const nt_kernel nt_lif_sweep_kernel = LIF_KERNEL(nt_lif_sweep);
const nt_kernel nt_lif_spread_kernel = LIF_KERNEL(nt_lif_spread);
const nt_kernel nt_lif_deliver_kernel = LIF_KERNEL(nt_lif_deliver);
const nt_kernel nt_lif_rebuild_kernel = LIF_KERNEL(nt_lif_rebuild);
