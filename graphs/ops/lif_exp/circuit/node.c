/* op: lif_exp, as a circuit. A node's tensors and steps. */
#include "graphs/ops/lif_exp/circuit/node.h"

#include "kernels/circuit/guests.h"
#include "kernels/circuit/start.h"

#define MAX_STEPS (1 << 16)

static void declare_neurons(nt_node *node) {
    nt_circuit_node *own = node->data;
    nt_circuit_arguments *a = nt_circuit_of(node);
    const nt_lif_exp_config *c = node->config;
    nt_lif_exp_declare_neurons(
        node, a->shape.channels,
        (nt_neuron_bindings){&a->state.v, &a->state.g, &a->state.last_spike, &a->state.step});
    nt_spiking_state(node, "started", NT_ELEMENT_U32, 1,
                     own->common.spiking.fingerprint + nt_circuit_all_neurons(&a->shape),
                     &own->started);
    nt_spiking_declare_trials(node, &c->trial, &a->trials);
    nt_spiking_declare_rates(&own->common.spiking, node, &own->arguments.rates);
}

static bool describe_shape(nt_node *node, nt_failure *failure) {
    const nt_lif_exp_config *c = node->config;
    nt_circuit_arguments *a = nt_circuit_of(node);
    const int64_t period_ns = node->plan->model->period_ns;
    if (!nt_lif_exp_check_steps(c, "period", period_ns, &c->step.place, MAX_STEPS, failure))
        return false;
    a->nest = c->refractory_rule.integer == NT_LIKE_NEST;
    a->shape.neurons = node->traits.connectome->neurons;
    a->shape.trials = node->pass->streams;
    a->shape.steps = (uint32_t)(period_ns / c->step.integer);
    a->shape.extra_lag = !(a->nest && c->synapse.integer == NT_SYNAPSE_DELTA);
    return nt_steps_planes(a->shape.steps) * nt_circuit_all_neurons(&a->shape) <= NT_MAX_NEURONS ||
           nt_fail_model(
               failure, &node->place,
               "the spikes of one tick of '%s' would take over 1 GB; give a shorter period",
               node->name);
}

bool nt_circuit_describe(nt_node *node, nt_failure *failure) {
    const nt_lif_exp_config *c = node->config;
    const nt_lif_exp_entry_config *voltages = c->voltages.data;
    nt_circuit_node *own = node->data;
    nt_spiking *spiking = &own->common.spiking;
    if (!nt_spiking_describe(spiking, node, c->connectome.data, &c->rates, &own->arguments.rates,
                             failure) ||
        !describe_shape(node, failure))
        return false;
    spiking->spikes->steps = own->common.arguments.steps = nt_circuit_of(node)->shape.steps;
    own->arguments.rates.counted = node->traits.builds_tables = true;
    if ((voltages &&
         !nt_spiking_describe_voltages(spiking, node, &voltages->group, &voltages->ids, failure)) ||
        !nt_circuit_assign_cells(node, failure) || !nt_circuit_wire_feeds(node, failure) ||
        !nt_circuit_read_projections(node, false, failure))
        return false;
    declare_neurons(node);
    return true;
}

static void declare_ring(nt_node *node) {
    nt_circuit_node *own = node->data;
    nt_circuit_arguments *a = nt_circuit_of(node);
    const double units[] = {a->shape.quantum, a->shape.extra_lag,
                            ((const nt_lif_exp_config *)node->config)->step.number};
    const uint64_t fingerprint = nt_hash(own->common.spiking.fingerprint, units, sizeof units);
    nt_node_declare(node, (nt_tensor_spec){.name = "arriving",
                                           .element = NT_ELEMENT_U32,
                                           .role = NT_TENSOR_STATE,
                                           .shape = {a->shape.trials, a->shape.slots,
                                                     a->shape.channels, a->shape.neurons},
                                           .fingerprint = fingerprint,
                                           .binding = &a->ring});
    if (a->shape.extra_lag)
        nt_node_declare(node,
                        (nt_tensor_spec){
                            .name = "intakes",
                            .element = NT_ELEMENT_F64,
                            .role = NT_TENSOR_STATE,
                            .shape = {a->shape.neurons, sizeof(nt_circuit_intake) / sizeof(double)},
                            .fingerprint = fingerprint,
                            .binding = &own->intakes});
}

bool nt_circuit_close_loop(nt_node *node, nt_failure *failure) {
    nt_circuit_node *own = node->data;
    const nt_circuit_shape *shape = &nt_circuit_of(node)->shape;
    if (!nt_circuit_read_projections(node, true, failure) ||
        !nt_circuit_survey_synapses(node, failure))
        return false;
    const double ring_bytes =
        (double)shape->trials * nt_circuit_ring_words(shape) * sizeof(int32_t);
    if (ring_bytes > (double)node->plan->max_bytes)
        return nt_fail_at(failure, NT_FAILED_MEMORY, &node->place,
                          "with the delays of '%s' the model" NT_NEEDS_MEMORY, node->name,
                          ring_bytes / 1e9, (double)node->plan->max_bytes / 1e9);
    declare_ring(node);
    const uint64_t synapses = own->network.synapses =
        own->generated + own->listed + own->plastic.count;
    /* With neurons that fire at about 5 Hz. A GPU pays a few microseconds for each epoch. */
    const double seconds = (double)node->plan->model->period_ns / 1e9;
    node->cost.tick_ns = 0.8 * shape->neurons * shape->steps + 1.5 * 5 * seconds * (double)synapses;
    node->cost.gpu_act_ns = 3000.0 * (double)nt_divide_up(shape->steps, shape->epoch);
    nt_node_summarise(node, "%u neurons, %llu synapses, %u plastic, %u steps a tick",
                      shape->neurons, (unsigned long long)synapses, own->plastic.count,
                      shape->steps);
    own->common.network.quantum = shape->quantum;
    return (node->traits.summary || nt_fail_memory(failure)) &&
           nt_lif_exp_warn_of_limits(node, failure);
}

bool nt_circuit_derive(const nt_node *node, const void *config, nt_arena *arena,
                       nt_failure *failure) {
    const nt_lif_exp_config *c = config;
    if (!nt_lif_exp_check_activations(c, failure) ||
        !nt_lif_exp_check_edited_rates(node, c, failure))
        return false;
    nt_lif_smoothing *smoothing =
        NT_ARENA_ADD(arena, ((nt_circuit_node *)node->data)->arguments.smoothing, 1);
    if (smoothing)
        *smoothing = nt_spiking_smoothing(node, &c->rates);
    nt_lif_exp_derive_ranges(node, c, arena);
    nt_circuit_derive_entries(node, c, arena);
    return nt_circuit_derive_cells(node, c, arena, failure) &&
           nt_circuit_derive_plasticity(node, c, arena, failure);
}

bool nt_circuit_lay_out(nt_node *node) {
    nt_circuit_node *own = node->data;
    nt_circuit_publish_arguments *p = &own->arguments;
    nt_circuit_arguments *a = &p->circuit;
    const nt_spiking *spiking = &own->common.spiking;
    if (node->plan->target.cuda) {
        nt_node_pending(node, &a->state.v, &a->gpu.pending.v);
        nt_node_pending(node, &a->state.g, &a->gpu.pending.g);
        nt_node_pending(node, &a->state.last_spike, &a->gpu.pending.last_spike);
    }
    p->probes = spiking->voltages ? spiking->voltages->size : 0;
    if (p->probes)
        NT_ARENA_COPY(&node->arena, p->probed, spiking->probed, p->probes);
    NT_ARENA_COPY(&node->arena, own->one, &(uint32_t){1}, 1);
    return nt_spiking_lay_out(spiking, node, &p->rates) && nt_lif_exp_declare_tallies(node) &&
           nt_circuit_declare_rate_tallies(node) &&
           nt_circuit_lay_out_neurons(a, &own->network, &node->plan->target, &node->arena) &&
           nt_circuit_lay_out_synapses(node);
}

/* Emits a kernel whose arguments start with the circuit's, and which reads the entries' sources. */
static void emit_with_sources(const nt_node *node, nt_emitter *emitter, const nt_kernel *kernel) {
    const nt_circuit_node *own = node->data;
    nt_circuit_arguments *a = nt_emit(emitter, kernel, &own->arguments);
    if (a)
        nt_spiking_emit_sources(emitter, own->sources, a->entry_count, &a->sources);
}

static void emit_act(const nt_node *node, nt_emitter *emitter) {
    const nt_circuit_node *own = node->data;
    const nt_spiking *spiking = &own->common.spiking;
    emit_with_sources(node, emitter, &nt_circuit_step_kernel);
    nt_circuit_publish_arguments p = own->arguments;
    p.spikes_out = nt_emit_address(emitter, spiking->spikes);
    p.steps_out = nt_emit_steps(emitter, spiking->spikes);
    p.voltages_out = nt_emit_address(emitter, spiking->voltages);
    p.across_bus = emitter->frame.across_bus;
    nt_spiking_emit(spiking, emitter, &p.rates);
    nt_emit(emitter, &nt_circuit_publish_kernel, &p);
}

static void emit_settle(const nt_node *node, nt_emitter *emitter) {
    const nt_circuit_node *own = node->data;
    const nt_circuit_arguments *a = nt_circuit_of(node);
    nt_spiking_emit_counts(emitter);
    nt_lif_exp_emit_tallies(node, emitter);
    nt_circuit_emit_rate_tallies(node, emitter);
    for (const nt_circuit_guest *guest = own->guests; guest < own->guests + own->guest_count;
         ++guest) {
        const nt_signal *port = guest->spikes;
        nt_emit(emitter, &nt_circuit_listen_kernel,
                &(nt_circuit_listen_arguments){a->shape, a->spikes, guest->first_sender, port->size,
                                               port->steps, nt_emit_address(emitter, port),
                                               port->steps ? nt_emit_steps(emitter, port) : NULL});
    }
    if (node->plan->target.cuda)
        emit_with_sources(node, emitter, &nt_circuit_commit_kernel);
    nt_emit(emitter, &nt_circuit_deliver_kernel, &own->arguments);
    nt_circuit_emit_plasticity(node, emitter);
}

static void emit_refresh(const nt_node *node, nt_emitter *emitter) {
    const nt_circuit_node *own = node->data;
    const nt_circuit_arguments *a = nt_circuit_of(node);
    nt_emit(emitter, &nt_circuit_start_kernel,
            &(nt_circuit_start_arguments){a->shape, a->cells, a->cell_of, a->trials,
                                          nt_hash_text(nt_node_seed(node), "first_voltage"),
                                          own->started, a->state.v});
    nt_emit_copy(emitter, own->started, own->one, sizeof *own->one);
    if (a->shape.extra_lag)
        nt_emit(emitter, &nt_circuit_land_kernel, &(nt_circuit_land_arguments){*a, own->intakes});
    nt_circuit_emit_plasticity(node, emitter);
}

void nt_circuit_emit(const nt_node *node, nt_emitter *emitter) {
    if (emitter->phase == NT_PHASE_ACT)
        emit_act(node, emitter);
    else if (emitter->phase == NT_PHASE_SETTLE)
        emit_settle(node, emitter);
    else if (emitter->phase == NT_PHASE_REFRESH)
        emit_refresh(node, emitter);
    else if (emitter->phase == NT_PHASE_BUILD)
        nt_circuit_emit_wiring(node, emitter);
}
