/* The lif_exp kernels, as the back ends see them. */
#include "kernels/lif_exp/cpu.h"

#define KERNEL(name)                                                                               \
    const nt_kernel name##_kernel = {#name, sizeof(nt_lif_exp_arguments), NT_SIMD_BUILDS(name),    \
                                     NT_CUDA(name##_cuda), true}

KERNEL(nt_lif_exp_integrate);
KERNEL(nt_lif_exp_exchange);
KERNEL(nt_lif_exp_forget);
KERNEL(nt_lif_exp_recall);

static void unpack(const void *arguments, const nt_target *target) {
    (void)target;
    const nt_lif_exp_arguments *a = arguments;
    const nt_lif_exp_cpu cpu = *a->cpu;
    for (uint32_t slot = 0; slot < cpu.slots; ++slot) {
        a->state.v[cpu.neuron_of[slot]] = cpu.v[slot];
        a->state.g[cpu.neuron_of[slot]] = cpu.g[slot];
    }
}

const nt_kernel nt_lif_exp_unpack_kernel = {"nt_lif_exp_unpack", sizeof(nt_lif_exp_arguments),
                                            NT_SAME_BUILDS(unpack), NULL, true};
