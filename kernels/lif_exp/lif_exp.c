/* The lif_exp kernels, as the back ends see them. */
#include "kernels/lif_exp/cpu.h"

NT_EXACT_KERNEL(lif_exp_integrate, nt_lif_exp_arguments);
NT_EXACT_KERNEL(lif_exp_exchange, nt_lif_exp_arguments);
NT_EXACT_KERNEL(lif_exp_clear_inboxes, nt_lif_exp_arguments);
NT_EXACT_KERNEL(lif_exp_fill_inboxes, nt_lif_exp_arguments);

static void unpack(const void *arguments, const nt_target *target) {
    (void)target;
    const nt_lif_exp_arguments *a = arguments;
    const nt_lif_exp_cpu cpu = *a->cpu;
    for (uint32_t slot = 0; slot < cpu.slots; ++slot) {
        a->state.v[cpu.neuron_of[slot]] = cpu.v[slot];
        a->state.g[cpu.neuron_of[slot]] = cpu.g[slot];
    }
}

const nt_kernel nt_lif_exp_unpack_kernel = {sizeof(nt_lif_exp_arguments), NT_SAME_BUILDS(unpack),
                                            NULL, true};
