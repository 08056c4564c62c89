/* op: lif_exp. A node's tensors, constants and steps. */
#include "graphs/ops/lif_exp/sparse/node.h"

#include "kernels/support/exact_math.h"
#include "kernels/support/processor.h"
#include "kernels/support/random.h"

#define MAX_DELAY_STEPS 4096
#define MAX_REFRACTORY_STEPS (1 << 30)

static bool check_live_keys(const nt_lif_exp_config *c, nt_failure *failure) {
    if (c->threshold.number <= c->rest.number)
        return nt_fail_model(failure, c->threshold.given ? &c->threshold.place : &c->rest.place,
                             "'threshold' must be above 'rest'");
    return nt_lif_exp_check_activations(c, failure) &&
           nt_lif_exp_check_steps(c, "refractory", c->refractory.integer, &c->refractory.place,
                                  MAX_REFRACTORY_STEPS, failure);
}

static nt_lif_exp_constants constants_of(const nt_node *node, const nt_lif_exp_config *c) {
    const double step = (double)c->step.integer;
    const double tau = (double)c->tau.integer;
    const double synapse_tau = (double)c->synapse_tau.integer;
    const double a = nt_exact_exp(-step / tau);
    const double b = nt_exact_exp(-step / synapse_tau);
    const int64_t refractory = c->refractory.integer / c->step.integer;
    return (nt_lif_exp_constants){.rest = c->rest.number,
                                  .v_decay = a,
                                  .g_decay = b,
                                  .coupling = nt_lif_exp_coupling(step, tau, synapse_tau),
                                  .threshold = c->threshold.number - c->rest.number,
                                  .reset = c->reset.number - c->rest.number,
                                  .kick = c->kick.number,
                                  .weight_unit =
                                      nt_lif_exp_synapse_scale(c) *
                                      ((const nt_lif_exp_node *)node->data)->network.quantum,
                                  .step_seconds = step / NT_SECOND_NS,
                                  .smoothing = nt_spiking_smoothing(node, &c->rates),
                                  .refractory_steps = refractory ? (uint32_t)refractory : 1};
}

bool nt_lif_exp_derive(const nt_node *node, const void *config, nt_arena *arena,
                       nt_failure *failure) {
    const nt_lif_exp_config *c = config;
    if (!check_live_keys(c, failure) || !nt_lif_exp_check_edited_rates(node, c, failure))
        return false;
    nt_lif_exp_node *own = node->data;
    nt_lif_exp_arguments *a = &own->arguments;
    nt_lif_exp_constants *constants = NT_ARENA_ADD(arena, a->constants, 1);
    nt_lif_exp_entry *entries = NT_ARENA_ADD(arena, a->entries, nt_lif_exp_entries(c));
    nt_lif_exp_derive_ranges(node, c, arena);
    if (!constants || !entries)
        return true;
    *constants = constants_of(node, c);
    for (size_t i = 0; i < nt_lif_exp_entries(c); ++i) {
        const nt_lif_exp_entry_config *entry = nt_lif_exp_entry_at(c, i)->data;
        const uint32_t width = own->sources[i] ? own->sources[i]->size : 0;
        entries[i] =
            i >= c->activate.count
                ? (nt_lif_exp_entry){!entry->from.given, NT_LIF_EXP_SILENCE, 0, width}
                : (nt_lif_exp_entry){entry->rate.number,
                                     entry->train.given ? NT_LIF_EXP_TRAIN : NT_LIF_EXP_POISSON,
                                     entry->refractory.integer ? 0 : NT_LIF_EXP_RESTLESS, width};
    }
    return true;
}

static bool count_steps(nt_node *node, nt_failure *failure) {
    const nt_lif_exp_config *c = node->config;
    nt_lif_exp_arguments *a = &((nt_lif_exp_node *)node->data)->arguments;
    const int64_t period_ns = node->plan->model->period_ns;
    if (!nt_lif_exp_check_steps(c, "period", period_ns, &c->step.place, NT_LIF_EXP_MAX_STEPS,
                                failure) ||
        !nt_lif_exp_check_steps(c, "delay", c->delay.integer, &c->delay.place, MAX_DELAY_STEPS,
                                failure))
        return false;
    a->steps = (uint32_t)(period_ns / c->step.integer);
    a->delay = (uint32_t)(c->delay.integer / c->step.integer);
    return true;
}

/* A value for each neuron, in one row or more. */
static void *declare_rows(nt_node *node, const char *name, nt_element element, size_t rows,
                          uint64_t fingerprint, void *binding) {
    const uint32_t neurons = node->traits.connectome->neurons;
    if (rows == 1)
        return nt_spiking_state(node, name, element, neurons, fingerprint, binding);
    return nt_node_tensor(node, (nt_tensor_spec){.name = name,
                                                 .element = element,
                                                 .role = NT_TENSOR_STATE,
                                                 .shape = {rows, neurons},
                                                 .fingerprint = fingerprint,
                                                 .binding = binding});
}

uint64_t nt_lif_exp_declare_neurons(nt_node *node, uint32_t channels, nt_neuron_bindings to) {
    const nt_lif_exp_config *c = node->config;
    const size_t trials = node->pass->streams;
    /* Another batch starts wholly afresh, also where its spikes in flight have the same shape. */
    const uint64_t neurons =
        ((const nt_lif_exp_node *)node->data)->spiking.fingerprint + nt_mix(trials - 1);
    const uint64_t timed = nt_mix(neurons + (uint64_t)c->step.integer);
    declare_rows(node, "v", NT_ELEMENT_F64, trials, neurons, to.v);
    declare_rows(node, "g", NT_ELEMENT_F64, channels * trials, neurons, to.g);
    int64_t *last_spike =
        declare_rows(node, "last_spike", NT_ELEMENT_I64, trials, timed, to.last_spike);
    for (size_t i = 0; last_spike && i < trials * node->traits.connectome->neurons; ++i)
        last_spike[i] = NT_LIF_NEVER;
    nt_spiking_state(node, "step", NT_ELEMENT_I64, 1, timed, to.step);
    return timed;
}

static void declare_state(nt_node *node) {
    const nt_lif_exp_config *c = node->config;
    nt_lif_exp_node *own = node->data;
    nt_lif_exp_arguments *a = &own->arguments;
    const uint64_t timed = nt_lif_exp_declare_neurons(
        node, 1,
        (nt_neuron_bindings){&a->state.v, &a->state.g, &a->state.last_spike, &a->state.step});
    nt_node_declare(node,
                    (nt_tensor_spec){.name = "in_flight",
                                     .element = NT_ELEMENT_U32,
                                     .role = NT_TENSOR_STATE,
                                     .shape = {a->delay, (size_t)a->tiles * NT_LIF_TILE_WORDS},
                                     .fingerprint = timed,
                                     .binding = &a->state.in_flight});
    nt_spiking_declare_rates(&own->spiking, node, &a->rates);
    nt_spiking_declare_trials(node, &c->trial, &a->numbering);
}

static bool describe_voltages(nt_node *node, nt_failure *failure) {
    const nt_value *key = &((const nt_lif_exp_config *)node->config)->voltages;
    nt_lif_exp_node *own = node->data;
    if (!key->given)
        return true;
    const nt_lif_exp_entry_config *entry = key->data;
    if (!nt_spiking_describe_voltages(&own->spiking, node, &entry->group, &entry->ids, failure))
        return false;
    own->arguments.probes.count = own->spiking.voltages->size;
    return true;
}

bool nt_lif_exp_describe(nt_node *node, nt_failure *failure) {
    const nt_lif_exp_config *c = node->config;
    const nt_connectome *connectome = c->connectome.data;
    nt_lif_exp_node *own = node->data;
    nt_lif_exp_arguments *a = &own->arguments;
    if (!count_steps(node, failure) ||
        !nt_spiking_describe(&own->spiking, node, connectome, &c->rates, &a->rates, failure) ||
        !describe_voltages(node, failure) || !nt_lif_exp_wire(node, failure))
        return false;
    a->trials = node->pass->streams;
    a->trial_neurons = connectome->neurons;
    a->neurons = a->trials * a->trial_neurons;
    a->tiles = own->spiking.rated.tiles;
    own->spiking.spikes->steps = a->steps;
    own->network.rows = nt_spiking_rows(connectome);
    if (!nt_lif_exp_find_quantum(&own->network, a->trial_neurons))
        return nt_fail_memory(failure);
    declare_state(node);
    /* With a quarter of the neurons awake, and one in two hundred firing each tick. */
    node->cost.settle_ns = 0.04 * connectome->edges;
    node->cost.tick_ns = 0.12 * a->trial_neurons * a->steps + node->cost.settle_ns;
    nt_node_summarise(node, "%u neurons, %u edges, %u steps a tick", a->trial_neurons,
                      connectome->edges, a->steps);
    return nt_lif_exp_warn_of_limits(node, failure);
}

bool nt_lif_exp_node_lay_out(nt_node *node) {
    nt_lif_exp_node *own = node->data;
    nt_lif_exp_arguments *a = &own->arguments;
    if (nt_lif_exp_is_dense(&node->plan->target)) {
        nt_node_pending(node, &a->state.v, &a->dense.pending_v);
        nt_node_pending(node, &a->state.g, &a->dense.pending_g);
    }
    if (a->probes.count)
        NT_ARENA_COPY(&node->arena, a->probes.neurons, own->spiking.probed, a->probes.count);
    return nt_spiking_lay_out(&own->spiking, node, &a->rates) && nt_lif_exp_declare_tallies(node) &&
           nt_lif_exp_lay_out(a, &own->network, &node->plan->target, &node->arena);
}

static nt_lif_exp_arguments *emit_tick_step(const nt_node *node, nt_emitter *emitter,
                                            const nt_kernel *kernel) {
    const nt_lif_exp_arguments *own = &((const nt_lif_exp_node *)node->data)->arguments;
    nt_lif_exp_arguments *a = nt_emit(emitter, kernel, own);
    if (a)
        a->spikes_tapped = nt_node_is_tapped(node, &own->state.last_spike) ||
                           nt_node_is_tapped(node, &own->state.in_flight);
    return a;
}

/* Adds a step of act, with the addresses of this frame. */
static void emit_act_step(const nt_node *node, nt_emitter *emitter, const nt_kernel *kernel) {
    const nt_lif_exp_node *own = node->data;
    nt_lif_exp_arguments *a = emit_tick_step(node, emitter, kernel);
    if (!a)
        return;
    nt_spiking_emit_sources(emitter, own->sources, nt_lif_exp_entries(node->config), &a->sources);
    a->spikes_out = nt_emit_address(emitter, own->spiking.spikes);
    a->steps_out = nt_emit_steps(emitter, own->spiking.spikes);
    a->across_bus = emitter->frame.across_bus;
    a->probes.out = nt_emit_address(emitter, own->spiking.voltages);
    nt_spiking_emit(&own->spiking, emitter, &a->rates);
}

static void emit_act(const nt_node *node, nt_emitter *emitter) {
    const nt_lif_exp_arguments *a = &((const nt_lif_exp_node *)node->data)->arguments;
    emit_act_step(node, emitter, &nt_lif_exp_integrate_kernel);
    if (node->plan->target.cuda && a->trials > 1 && (a->rates.groups || a->rates.watches))
        emit_act_step(node, emitter, &nt_lif_exp_rate_kernel);
    if (a->probes.count)
        emit_act_step(node, emitter, &nt_lif_exp_probe_kernel);
}

void nt_lif_exp_emit(const nt_node *node, nt_emitter *emitter) {
    const nt_lif_exp_arguments *a = &((const nt_lif_exp_node *)node->data)->arguments;
    const bool packs = !nt_lif_exp_is_dense(&node->plan->target);
    if (emitter->phase == NT_PHASE_ACT) {
        emit_act(node, emitter);
        if (packs && (nt_node_is_tapped(node, &a->state.v) || nt_node_is_tapped(node, &a->state.g)))
            nt_emit(emitter, &nt_lif_exp_unpack_kernel, a);
    } else if (emitter->phase == NT_PHASE_UNPACK && packs) {
        nt_emit(emitter, &nt_lif_exp_unpack_kernel, a);
    } else if (emitter->phase == NT_PHASE_SETTLE) {
        nt_spiking_emit_counts(emitter);
        nt_lif_exp_emit_tallies(node, emitter);
        emit_tick_step(node, emitter, &nt_lif_exp_exchange_kernel);
    } else if (emitter->phase == NT_PHASE_REFRESH) {
        nt_emit(emitter, &nt_lif_exp_clear_inboxes_kernel, a);
        nt_emit(emitter, &nt_lif_exp_fill_inboxes_kernel, a);
    }
}
