/* op: lif. Lets an armed act step all but the driven neurons ahead of its inputs. */
#include <stdlib.h>

#include "graphs/ops/lif/node.h"
#include "kernels/lif/driven.h"

static int ascending(const void *left, const void *right) {
    const uint32_t a = *(const uint32_t *)left;
    const uint32_t b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

static bool any_among(nt_lif_members members, const uint32_t *mask) {
    bool any = false;
    for (uint32_t k = 0; k < members.count; ++k)
        any |= nt_lif_fired(mask, members.neurons[k]);
    return any;
}

/* The sweep works out all rates, so none may wait for a driven neuron. */
static bool rates_any(const nt_lif_node *lif, const uint32_t *driven) {
    const nt_lif_rates *rates = &lif->arguments.rates;
    bool any = any_among((nt_lif_members){lif->spiking.rated.watched, rates->watches}, driven);
    for (uint32_t group = 0; group < rates->groups; ++group)
        any |= any_among(lif->spiking.rated.groups[group], driven);
    return any;
}

bool nt_lif_lay_out_late(nt_node *node) {
    nt_lif_node *lif = node->data;
    nt_plan *plan = node->plan;
    const uint32_t count = lif->network.injection_count;
    if (count > NT_LIF_MAX_LATE || lif->spiking.spikes->consumed)
        return true;
    uint32_t *neurons = nt_pool_take(&plan->pool, count, sizeof *neurons);
    nt_late_spikes *late = nt_pool_take(&plan->pool, 1, sizeof *late);
    if (!neurons || !late)
        return false;
    for (uint32_t k = 0; k < count; ++k)
        neurons[k] = lif->network.injections[k].neuron;
    qsort(neurons, count, sizeof *neurons, ascending);
    const uint32_t *driven = nt_spiking_mask(node, (nt_lif_members){neurons, count});
    if (!driven || rates_any(lif, driven))
        return driven;
    const uint32_t words = 2 * (uint32_t)nt_divide_up(nt_max_size(count, 1), 64);
    *late = (nt_late_spikes){neurons, words, nt_plan_frame_space(plan, words * sizeof(uint32_t))};
    lif->spiking.spikes->late = late;
    NT_ARENA_SCRATCH(&node->arena, lif->parked, count);
    return true;
}

void nt_lif_emit_late(const nt_node *node, nt_emitter *emitter) {
    const nt_lif_node *lif = node->data;
    const nt_late_spikes *late = lif->spiking.spikes->late;
    const nt_lif_arguments *a = &lif->arguments;
    nt_lif_driven_arguments *driven =
        nt_emit(emitter, &nt_lif_driven_kernel,
                &(nt_lif_driven_arguments){
                    .late_out = (uint32_t *)(emitter->frame.outputs + late->output_offset),
                    .words = late->words,
                    .injection_count = lif->network.injection_count,
                    .drives = a->drives,
                    .constants = a->constants,
                    .stimulus = a->stimulus,
                    .injections = a->tables.injections,
                    .remaining = a->state.remaining,
                    .parked = lif->parked,
                    .spikes = a->spikes,
                    .pending_v = a->gpu.pending_v});
    if (driven)
        nt_spiking_emit_sources(emitter, lif->sources, a->drives + a->stimuli, &driven->sources);
}
