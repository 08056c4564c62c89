/* The lif_exp kernels, as the back ends see them. */
#include "kernels/lif_exp/cpu.h"

NT_EXACT_KERNEL(lif_exp_integrate, nt_lif_exp_arguments);
NT_EXACT_KERNEL(lif_exp_exchange, nt_lif_exp_arguments);
NT_EXACT_KERNEL(lif_exp_clear_inboxes, nt_lif_exp_arguments);
NT_EXACT_KERNEL(lif_exp_fill_inboxes, nt_lif_exp_arguments);

const nt_kernel nt_lif_exp_rate_kernel = {
    sizeof(nt_lif_exp_arguments), {NULL}, NT_CUDA(nt_lif_exp_rate_cuda), true};

/* With fewer batches to step than this, handing parts to threads costs more than it saves. */
#define FEWEST_SHARED_BATCHES 192

static bool is_shared(const nt_lif_exp_cpu *cpu) {
    size_t stepped = 0;
    for (uint32_t index = 0; index < cpu->part_count; ++index)
        stepped += cpu->parts[index].stepped;
    return cpu->part_count > 1 && stepped >= FEWEST_SHARED_BATCHES;
}

bool nt_lif_exp_sends_in_act(const nt_lif_exp_arguments *a) {
    return is_shared(a->cpu) && !a->spikes_tapped;
}

void nt_lif_exp_share(const nt_lif_exp_arguments *a, const nt_target *target, nt_task *task) {
    const nt_lif_exp_cpu *cpu = a->cpu;
    if (is_shared(cpu)) {
        nt_parallel_for(target, task, a);
        return;
    }
    for (uint32_t index = 0; index < cpu->part_count; ++index)
        task(a, index);
}

static void unpack(const void *arguments, const nt_target *target) {
    (void)target;
    const nt_lif_exp_arguments *a = arguments;
    const nt_lif_exp_cpu cpu = *a->cpu;
    for (const nt_lif_exp_part *part = cpu.parts; part < cpu.parts + cpu.part_count; ++part) {
        for (size_t trial = 0; trial < a->trials; ++trial) {
            for (uint32_t slot = part->first_slot; slot < part->first_slot + part->slots; ++slot) {
                const size_t i = trial * a->trial_neurons + cpu.neuron_of[slot];
                a->state.v[i] = cpu.v[trial * cpu.trial_slots + slot];
                a->state.g[i] = cpu.g[trial * cpu.trial_slots + slot];
            }
        }
    }
}

const nt_kernel nt_lif_exp_unpack_kernel = {sizeof(nt_lif_exp_arguments), NT_SAME_BUILDS(unpack),
                                            NULL, true};

static void probe_slots(const nt_lif_exp_arguments *a) {
    float *out = a->probes.out;
    for (size_t trial = 0; trial < a->trials; ++trial) {
        const double *v = a->cpu->v + trial * a->cpu->trial_slots;
        for (uint32_t k = 0; k < a->probes.count; ++k) {
            const uint32_t slot = a->cpu->slot_of[a->probes.neurons[k]];
            *out++ = (float)(a->constants->rest + (slot ? v[slot - 1] : 0));
        }
    }
}

static void probe(const void *arguments, const nt_target *target) {
    (void)target;
    const nt_lif_exp_arguments *a = arguments;
    if (a->cpu) {
        probe_slots(a);
        return;
    }
    for (size_t value = 0; value < (size_t)a->trials * a->probes.count; ++value)
        nt_lif_exp_probe_one(a, value);
}

const nt_kernel nt_lif_exp_probe_kernel = {sizeof(nt_lif_exp_arguments), NT_SAME_BUILDS(probe),
                                           NT_CUDA(nt_lif_exp_probe_cuda), true};
