/* The scalar twin of the LIF kernels: plain loops on one thread, over the edges as loaded. */
#include "kernels/lif/host.h"

void nt_lif_sweep_scalar(const void *arguments, const nt_target *target) {
    (void)target;
    const nt_lif_arguments *a = arguments;
    const nt_lif_constants constants = *a->constants;
    for (uint32_t kick = 0; kick < a->kicks; ++kick) {
        float *v = &a->state.v[a->draws[kick] % a->neurons];
        *v = nt_lif_add(*v, constants.noise_amount);
    }
    nt_lif_inject(a, 0, a->neurons);
    memset(a->spikes, 0, (size_t)a->tiles * NT_LIF_TILE_WORDS * sizeof *a->spikes);
    for (uint32_t i = 0; i < a->neurons; ++i) {
        bool refractory =
            nt_lif_refractory(constants.refractory_ticks, a->state.last_spike[i], *a->state.tick);
        if (nt_lif_update(&constants, &a->state.v[i], a->tables.baseline[i], refractory))
            a->spikes[i / 32] |= 1U << i % 32;
    }
    nt_lif_publish(a);
}

void nt_lif_spread_scalar(const void *arguments, const nt_target *target) {
    (void)target;
    const nt_lif_arguments *a = arguments;
    nt_lif_reinforce_all(a);
    for (uint32_t slot = 0; slot < a->slots; ++slot)
        nt_lif_observe(a, slot, *a->state.tick);
    nt_lif_commit(a);
}

void nt_lif_deliver_scalar(const void *arguments, const nt_target *target) {
    (void)target;
    const nt_lif_arguments *a = arguments;
    const nt_lif_constants constants = *a->constants;
    const nt_lif_slot *slots = a->tables.slots;
    uint32_t slot = 0;
    for (uint32_t source = 0; source < a->neurons; ++source) {
        if (!nt_lif_fired(a->spikes, source))
            continue;
        a->state.last_spike[source] = *a->state.tick - 1;
        for (uint32_t edge = a->rows.start[source]; edge < a->rows.start[source + 1]; ++edge) {
            while (slot < a->slots && slots[slot].edge < edge)
                ++slot;
            float gain = slot < a->slots && slots[slot].edge == edge ? a->state.gain[slot] : 1;
            float *v = &a->state.v[a->rows.targets[edge]];
            double sum = *v + nt_lif_addend(&constants, a->rows.weights[edge], gain);
            *v = (float)(sum > constants.floor ? sum : constants.floor);
        }
    }
}

void nt_lif_refresh_scalar(const void *arguments, const nt_target *target) {
    (void)target;
    nt_lif_choose_baselines(arguments, 0, 1);
    nt_lif_draw(arguments);
}
