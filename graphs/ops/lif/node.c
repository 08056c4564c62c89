/* op: lif. A node's ports, tensors, constants and steps. */
#include "graphs/ops/lif/node.h"

#include "graphs/plan/scoring.h"
#include "kernels/lif/rules.h"

/* A wild drive must leak away within a few time constants, and never add up to infinity. */
#define DRIVE_LIMIT_THRESHOLDS 0x1p20
#define MAX_DRIVE_LIMIT 0x1p100

static void derive_constants(const nt_node *node, const nt_lif_config *c,
                             nt_lif_constants *constants) {
    const nt_lif_noise_config *noise = c->noise.data;
    const double period_ns = (double)node->plan->model->period_ns;
    const double drive_limit = DRIVE_LIMIT_THRESHOLDS * fmax(fabs(c->threshold.number), 1);
    *constants =
        (nt_lif_constants){.decay = (float)nt_exact_exp(-period_ns / (double)c->tau.integer),
                           .threshold = c->threshold.number,
                           .floor = !c->floor.given               ? -HUGE_VAL
                                    : (float)c->floor.number == 0 ? 0
                                                                  : c->floor.number,
                           .synapse_scale = c->synapse_scale.number,
                           .noise_amount = noise ? noise->amount.number : 0,
                           .smoothing = nt_spiking_smoothing(node, &c->rates),
                           .refractory_ticks = c->refractory.integer,
                           .drive_limit = (float)fmin(drive_limit, MAX_DRIVE_LIMIT)};
}

bool nt_lif_derive(const nt_node *node, const void *config, nt_arena *arena, nt_failure *failure) {
    const nt_lif_config *c = config;
    nt_lif_arguments *a = &((nt_lif_node *)node->data)->arguments;
    nt_lif_constants *constants = NT_ARENA_ADD(arena, a->constants, 1);
    nt_lif_stimulus *stimuli = NT_ARENA_ADD(arena, a->stimulus, a->stimuli);
    nt_lif_plasticity *plasticity = NT_ARENA_ADD(arena, a->plasticity, a->slots != 0);
    if (!constants || !stimuli || !plasticity)
        return true;
    derive_constants(node, c, constants);
    for (size_t i = 0; i < c->stimulate.count; ++i) {
        const nt_lif_feed_config *stimulus = c->stimulate.items[i].data;
        stimuli[i] = (nt_lif_stimulus){stimulus->amount.number, stimulus->cap.integer};
    }
    return !c->plasticity.data ||
           nt_plasticity_derive(c->plasticity.data, 1, a->slots ? plasticity : NULL, failure);
}

static void declare_neurons(nt_node *node) {
    nt_lif_node *lif = node->data;
    nt_lif_arguments *a = &lif->arguments;
    uint64_t fingerprint = lif->spiking.fingerprint;
    nt_spiking_state(node, "v", NT_ELEMENT_F32, a->neurons, fingerprint, &a->state.v);
    int64_t *last_spike = nt_spiking_state(node, "last_spike", NT_ELEMENT_I64, a->neurons,
                                           fingerprint, &a->state.last_spike);
    nt_spiking_state(node, "tick", NT_ELEMENT_I64, 1, fingerprint, &a->state.tick);
    uint32_t *random =
        nt_spiking_state(node, "random", NT_ELEMENT_U32, 1, fingerprint, &a->state.random);
    if (random)
        node->tensors.last->flags |= NT_TENSOR_GENERATOR;
    nt_spiking_state(node, "remaining", NT_ELEMENT_I64, a->stimuli, lif->stimulus_fingerprint,
                     &a->state.remaining);
    nt_spiking_declare_rates(&lif->spiking, node, &a->rates);
    nt_lif_declare_draws(node, random);
    for (uint32_t i = 0; last_spike && i < a->neurons; ++i)
        last_spike[i] = NT_LIF_NEVER;
}

static void declare_slots(nt_node *node) {
    nt_lif_node *lif = node->data;
    nt_lif_arguments *a = &lif->arguments;
    uint64_t fingerprint = lif->slot_fingerprint;
    float *gain = nt_node_tensor(node, (nt_tensor_spec){.name = "gain",
                                                        .element = NT_ELEMENT_F32,
                                                        .role = NT_TENSOR_PARAMETER,
                                                        .shape = {a->slots},
                                                        .fingerprint = fingerprint,
                                                        .binding = &a->state.gain});
    nt_spiking_state(node, "trace", NT_ELEMENT_F32, a->slots, fingerprint, &a->state.trace);
    nt_spiking_state(node, "touched", NT_ELEMENT_I64, a->slots, fingerprint, &a->state.touched);
    uint32_t *ends = nt_node_tensor(node, (nt_tensor_spec){.name = "plastic_edges",
                                                           .element = NT_ELEMENT_U32,
                                                           .role = NT_TENSOR_CONSTANT,
                                                           .shape = {a->slots, 3},
                                                           .fingerprint = fingerprint,
                                                           .binding = &a->tables.slots});
    if (node->arena.exhausted || !a->slots)
        return;
    memcpy(ends, lif->network.slots, a->slots * sizeof(nt_lif_slot));
    for (uint32_t slot = 0; slot < a->slots; ++slot)
        gain[slot] = 1;
}

bool nt_lif_describe(nt_node *node, nt_failure *failure) {
    if (((const nt_connectome *)((const nt_lif_config *)node->config)->connectome.data)->delays)
        return nt_fail_model(failure, &node->place,
                             "the edges of '%s' have delays, which need `op: lif_exp`", node->name);
    if (!nt_lif_wire(node, failure))
        return false;
    nt_lif_arguments *a = &((nt_lif_node *)node->data)->arguments;
    declare_neurons(node);
    declare_slots(node);
    /* With about one neuron in a hundred firing each tick. */
    node->cost.settle_ns = 0.15 * a->neurons + 0.06 * node->traits.connectome->edges;
    node->cost.tick_ns = 0.45 * a->neurons + node->cost.settle_ns;
    const size_t candidates = ((nt_lif_node *)node->data)->candidates;
    if (candidates > a->slots)
        nt_node_summarise(
            node, "%u neurons, %u edges, %u plastic (its 'budget' leaves %zu more fixed)",
            a->neurons, node->traits.connectome->edges, a->slots, candidates - a->slots);
    else
        nt_node_summarise(node, "%u neurons, %u edges, %u plastic", a->neurons,
                          node->traits.connectome->edges, a->slots);
    return true;
}

bool nt_lif_node_lay_out(nt_node *node) {
    nt_lif_node *lif = node->data;
    nt_lif_arguments *a = &lif->arguments;
    if (node->plan->target.cuda)
        nt_node_pending(node, &a->state.v, &a->gpu.pending_v);
    if (!nt_spiking_lay_out(&lif->spiking, node, &a->rates) ||
        (node->plan->target.cuda && !nt_lif_lay_out_late(node)))
        return false;
    if (a->stimuli)
        lif->capped = nt_tally_declare(node, NT_TALLY_CAPPED_STIMULI, a->stimuli);
    return nt_lif_lay_out(a, &lif->network, &node->plan->target, &node->arena);
}

/* Emits a kernel that reads the drives and stimuli, whose addresses depend on the frame. */
static void emit_with_sources(const nt_lif_node *lif, nt_emitter *emitter, const nt_kernel *kernel,
                              const nt_lif_arguments *arguments) {
    nt_lif_arguments *a = nt_emit(emitter, kernel, arguments);
    if (a)
        nt_spiking_emit_sources(emitter, lif->sources, a->drives + a->stimuli, &a->sources);
}

static void emit_sweep(const nt_lif_node *lif, nt_emitter *emitter, nt_lif_parked *parked) {
    nt_lif_arguments a = lif->arguments;
    a.gpu.parked = parked;
    a.spikes_out = nt_emit_address(emitter, lif->spiking.spikes);
    nt_spiking_emit(&lif->spiking, emitter, &a.rates);
    emit_with_sources(lif, emitter, &nt_lif_sweep_kernel, &a);
}

void nt_lif_emit(const nt_node *node, nt_emitter *emitter) {
    const nt_lif_node *lif = node->data;
    nt_lif_arguments a = lif->arguments;
    switch (emitter->phase) {
    case NT_PHASE_AHEAD:
        emit_sweep(lif, emitter, lif->parked);
        break;
    case NT_PHASE_ACT:
        if (emitter->armed && lif->spiking.spikes->late)
            nt_lif_emit_late(node, emitter);
        else
            emit_sweep(lif, emitter, NULL);
        break;
    case NT_PHASE_SETTLE:
        nt_spiking_emit_counts(emitter);
        a.capped = nt_emit_tally(emitter, lif->capped);
        a.reward = nt_emit_address(emitter, lif->reward);
        emit_with_sources(lif, emitter, &nt_lif_spread_kernel, &a);
        nt_emit(emitter, &nt_lif_deliver_kernel, &a);
        break;
    case NT_PHASE_REFRESH:
        nt_emit(emitter, &nt_lif_refresh_kernel, &a);
        break;
    default:
        break;
    }
}
