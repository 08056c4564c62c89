/* op: lif. A node's ports, tensors, constants and steps. */
#include "graphs/ops/lif/node.h"

#include "kernels/lif/rules.h"
#include "kernels/support/processor.h"

static void tabulate(nt_lif_fading *fading, int64_t time_constant) {
    fading->time_constant = (double)time_constant;
    for (int64_t ticks = 0; ticks < NT_LIF_TABULATED_TICKS; ++ticks)
        fading->after[ticks] = nt_lif_fade_exactly(fading, ticks);
}

static void derive_plasticity(const nt_lif_plasticity_config *c, nt_lif_plasticity *p) {
    p->window_ticks = c->window.integer;
    p->potentiation = c->potentiation.number;
    p->depression = c->depression.number;
    p->learning_rate = c->learning_rate.number;
    p->restoring = c->restoring.number;
    p->min_gain = c->min_gain.number;
    p->max_gain = c->max_gain.number;
    tabulate(&p->trace, c->trace.integer);
    tabulate(&p->pair, c->pair.integer);
}

static void derive_constants(const nt_lif_config *c, double period_ns,
                             nt_lif_constants *constants) {
    const nt_lif_noise_config *noise = c->noise.data;
    const nt_lif_rates_config *rates = c->rates.data;
    *constants =
        (nt_lif_constants){.decay = (float)nt_exact_exp(-period_ns / (double)c->tau.integer),
                           .threshold = c->threshold.number,
                           .floor = !c->floor.given               ? -HUGE_VAL
                                    : (float)c->floor.number == 0 ? 0
                                                                  : c->floor.number,
                           .synapse_scale = c->synapse_scale.number,
                           .noise_amount = noise ? noise->amount.number : 0,
                           .rate_alpha = rates ? rates->alpha.number : 0,
                           .ticks_per_second = (double)NT_SECOND_NS / period_ns,
                           .refractory_ticks = c->refractory.integer};
}

bool nt_lif_derive(const nt_node *node, const void *config, nt_arena *arena, nt_failure *failure) {
    const nt_lif_config *c = config;
    const nt_lif_plasticity_config *plastic = c->plasticity.data;
    if (plastic && plastic->min_gain.number > plastic->max_gain.number)
        return nt_fail_model(
            failure, plastic->min_gain.given ? &plastic->min_gain.place : &plastic->max_gain.place,
            "'min_gain' is above 'max_gain'");
    nt_lif_arguments *a = &((nt_lif_node *)node->data)->arguments;
    nt_lif_constants *constants = NT_ARENA_ADD(arena, a->constants, 1);
    nt_lif_stimulus *stimuli = NT_ARENA_ADD(arena, a->stimulus, a->stimuli);
    nt_lif_plasticity *plasticity = NT_ARENA_ADD(arena, a->plasticity, a->slots != 0);
    if (!constants || !stimuli || !plasticity)
        return true;
    derive_constants(c, (double)node->plan->model->period_ns, constants);
    if (plastic)
        derive_plasticity(plastic, plasticity);
    for (size_t i = 0; i < c->stimulate.count; ++i) {
        const nt_lif_feed_config *stimulus = c->stimulate.items[i].data;
        stimuli[i] = (nt_lif_stimulus){stimulus->amount.number, stimulus->cap.integer};
    }
    return true;
}

static void declare_ports(nt_node *node) {
    nt_lif_node *lif = node->data;
    const nt_lif_arguments *a = &lif->arguments;
    if (a->groups)
        lif->group_rates =
            nt_node_port(node, "rates", NT_ELEMENT_F32, a->groups, a->groups, lif->rate_meaning);
    if (a->watches)
        lif->neuron_rates = nt_node_port(node, "neuron_rates", NT_ELEMENT_F32, a->watches,
                                         a->watches, lif->rate_meaning);
    lif->spikes = nt_node_port(node, "spikes", NT_ELEMENT_BIT, a->neurons,
                               (size_t)a->tiles * NT_LIF_TILE, lif->neuron_meaning);
}

static void *state(nt_node *node, const char *name, nt_element element, size_t count,
                   uint64_t meaning, void *binding) {
    return nt_node_tensor(
        node, (nt_tensor_spec){name, element, NT_TENSOR_STATE, {count}, meaning, binding});
}

static void declare_neurons(nt_node *node) {
    const nt_lif_config *config = node->config;
    nt_lif_node *lif = node->data;
    nt_lif_arguments *a = &lif->arguments;
    uint64_t meaning = lif->neuron_meaning;
    state(node, "v", NT_ELEMENT_F32, a->neurons, meaning, &a->state.v);
    int64_t *last_spike =
        state(node, "last_spike", NT_ELEMENT_I64, a->neurons, meaning, &a->state.last_spike);
    state(node, "tick", NT_ELEMENT_I64, 1, meaning, &a->state.tick);
    uint32_t *random = state(node, "random", NT_ELEMENT_U32, 1, meaning, &a->state.random);
    state(node, "remaining", NT_ELEMENT_I64, a->stimuli, lif->stimulus_meaning,
          &a->state.remaining);
    state(node, "mean_rates", NT_ELEMENT_F64, (size_t)a->groups + a->watches, lif->rate_meaning,
          &a->state.rates);
    float *baseline = nt_node_tensor(node, (nt_tensor_spec){"baseline",
                                                            NT_ELEMENT_F32,
                                                            NT_TENSOR_CONSTANT,
                                                            {a->neurons},
                                                            meaning,
                                                            &a->tables.baseline});
    if (node->arena.exhausted)
        return;
    *random = node->plan->model->seed;
    for (uint32_t i = 0; i < a->neurons; ++i) {
        *random = nt_xorshift(*random);
        baseline[i] = (float)(*random / 0x1p32 * fabs(config->baseline_max.number));
        last_spike[i] = NT_LIF_NEVER;
    }
}

static void declare_slots(nt_node *node) {
    nt_lif_node *lif = node->data;
    nt_lif_arguments *a = &lif->arguments;
    uint64_t meaning = lif->slot_meaning;
    float *gain = nt_node_tensor(
        node,
        (nt_tensor_spec){
            "gain", NT_ELEMENT_F32, NT_TENSOR_PARAMETER, {a->slots}, meaning, &a->state.gain});
    state(node, "trace", NT_ELEMENT_F32, a->slots, meaning, &a->state.trace);
    state(node, "touched", NT_ELEMENT_I64, a->slots, meaning, &a->state.touched);
    uint32_t *ends = nt_node_tensor(node, (nt_tensor_spec){"plastic_edges",
                                                           NT_ELEMENT_U32,
                                                           NT_TENSOR_CONSTANT,
                                                           {a->slots, 3},
                                                           meaning,
                                                           &a->tables.slots});
    if (node->arena.exhausted || !a->slots)
        return;
    memcpy(ends, lif->network.slots, a->slots * sizeof(nt_lif_slot));
    for (uint32_t slot = 0; slot < a->slots; ++slot)
        gain[slot] = 1;
}

bool nt_lif_describe(nt_node *node, nt_failure *failure) {
    const nt_lif_config *config = node->config;
    node->connectome = config->connectome.data;
    if (!nt_lif_wire(node, failure))
        return false;
    nt_lif_arguments *a = &((nt_lif_node *)node->data)->arguments;
    declare_ports(node);
    declare_neurons(node);
    declare_slots(node);
    /* With about one neuron in a hundred firing each tick. */
    node->work_ns = 0.6 * a->neurons + 0.06 * node->connectome->edges;
    nt_node_summarise(node, "%u neurons, %u edges, %u plastic", a->neurons, node->connectome->edges,
                      a->slots);
    return true;
}

bool nt_lif_node_lay_out(nt_node *node) {
    nt_lif_node *lif = node->data;
    nt_lif_arguments *a = &lif->arguments;
    nt_node_pending(node, &a->state.rates, &a->pending_rates);
    if (node->plan->target.cuda)
        nt_node_pending(node, &a->state.v, &a->gpu.pending_v);
    return nt_lif_lay_out(a, &lif->network, &node->plan->target, &node->arena);
}

/* Emits a kernel that reads the drives and stimuli, whose addresses depend on the frame. */
static void emit_with_sources(const nt_lif_node *lif, nt_emitter *emitter, const nt_kernel *kernel,
                              const nt_lif_arguments *arguments) {
    nt_lif_arguments *a = nt_emit(emitter, kernel, arguments);
    uint32_t count = arguments->drives + arguments->stimuli;
    const float **sources = a ? NT_ARENA_ADD(emitter->tables, a->sources, count) : NULL;
    for (uint32_t i = 0; sources && i < count; ++i)
        sources[i] = nt_emit_address(emitter, lif->sources[i]);
}

void nt_lif_emit(const nt_node *node, nt_emitter *emitter) {
    const nt_lif_node *lif = node->data;
    nt_lif_arguments a = lif->arguments;
    switch (emitter->phase) {
    case NT_PHASE_ACT:
        a.spikes_out = nt_emit_address(emitter, lif->spikes);
        a.group_rates_out = nt_emit_address(emitter, lif->group_rates);
        a.neuron_rates_out = nt_emit_address(emitter, lif->neuron_rates);
        emit_with_sources(lif, emitter, &nt_lif_sweep_kernel, &a);
        break;
    case NT_PHASE_SETTLE:
        a.reward = nt_emit_address(emitter, lif->reward);
        emit_with_sources(lif, emitter, &nt_lif_spread_kernel, &a);
        nt_emit(emitter, &nt_lif_deliver_kernel, &a);
        break;
    case NT_PHASE_REBUILD:
        nt_emit(emitter, &nt_lif_rebuild_kernel, &a);
        break;
    default:
        break;
    }
}
