/* op: lif_exp. A circuit's plastic synapses. The host lists them, so that their tensors have one
 * order on every back end: by projection, and within it as they are drawn. */
#include "graphs/ops/lif_exp/circuit/node.h"
#include "kernels/support/buckets.h"

/* Takes the edges between its groups that no earlier projection has; `list` may be NULL. */
static bool take_edges(nt_node *node, nt_circuit_projection *p, nt_connection *list) {
    const nt_connectome *connectome = node->traits.connectome;
    uint32_t *taken = ((nt_circuit_node *)node->data)->plastic_edges;
    const uint32_t *sources = nt_spiking_mask(node, p->rule.sources);
    const uint32_t *targets = nt_spiking_mask(node, p->rule.targets);
    p->synapses = 0;
    for (uint32_t source = 0; sources && targets && source < connectome->neurons; ++source) {
        for (uint32_t e = connectome->row_start[source];
             nt_lif_fired(sources, source) && e < connectome->row_start[source + 1]; ++e) {
            if (!nt_lif_fired(targets, connectome->targets[e]) || nt_lif_fired(taken, e))
                continue;
            taken[e / 32] |= 1U << e % 32;
            if (list)
                list[p->synapses] = nt_circuit_edge(node, source, e);
            ++p->synapses;
        }
    }
    return sources && targets;
}

static void draw_connections(const nt_projection *rule, nt_connection *list) {
    nt_connection drawn;
    for (uint64_t number = 0; number < nt_projection_walks(rule); ++number) {
        nt_projection_walk walk = nt_projection_start(rule, number);
        while (nt_projection_next(rule, &walk, NT_WITH_DELAY | NT_WITH_WEIGHT, &drawn))
            *list++ = drawn;
    }
}

/* With no list yet, it only counts. */
static bool list_connections(nt_node *node, uint64_t *count, nt_failure *failure) {
    nt_circuit_node *own = node->data;
    nt_connection *list = own->plastic_connections;
    const size_t words = nt_divide_up(node->traits.connectome->edges, 32);
    own->plastic_edges = nt_pool_take(&node->plan->pool, words, sizeof *own->plastic_edges);
    if (!own->plastic_edges)
        return nt_fail_memory(failure);
    *count = 0;
    for (size_t i = 0; i < ((const nt_lif_exp_config *)node->config)->projections.count; ++i) {
        nt_circuit_projection *p = &own->projections[i];
        if (!p->reward)
            continue;
        if (p->of_edges && !take_edges(node, p, list ? list + *count : NULL))
            return nt_fail_memory(failure);
        if (p->of_edges && !p->synapses)
            return nt_fail_model(failure, &p->value->place,
                                 "no edge joins these groups, or none that is not plastic already");
        if (!p->of_edges && list)
            draw_connections(&p->rule, list + *count);
        p->first_plastic = (uint32_t)*count;
        *count += p->synapses;
    }
    return true;
}

static void declare_tensors(nt_node *node) {
    nt_circuit_node *own = node->data;
    nt_circuit_plastic *a = &own->plastic;
    const nt_circuit_shape *shape = &nt_circuit_of(node)->shape;
    const size_t all = (size_t)shape->trials * a->count;
    uint64_t fingerprint = own->common.spiking.fingerprint;
    for (const nt_connection *c = own->plastic_connections; c < own->plastic_connections + a->count;
         ++c)
        fingerprint = nt_mix(fingerprint + ((uint64_t)c->sender << 32 | c->target));
    const uint64_t step_ns = (uint64_t)((const nt_lif_exp_config *)node->config)->step.integer;
    float *gain = nt_node_tensor(
        node, (nt_tensor_spec){
                  "gain", NT_ELEMENT_F32, NT_TENSOR_PARAMETER, {all}, fingerprint, &a->gain});
    nt_plastic_ends *ends = nt_node_tensor(node, (nt_tensor_spec){"plastic_edges",
                                                                  NT_ELEMENT_U32,
                                                                  NT_TENSOR_CONSTANT,
                                                                  {a->count, 3},
                                                                  fingerprint,
                                                                  (void *)&a->ends});
    nt_spiking_state(node, "trace", NT_ELEMENT_F32, all, fingerprint + step_ns, &a->trace);
    nt_spiking_state(node, "touched", NT_ELEMENT_I64, all, fingerprint + step_ns, &a->touched);
    int64_t *last_paired =
        nt_spiking_state(node, "last_paired", NT_ELEMENT_I64, nt_circuit_all_senders(shape),
                         fingerprint + step_ns, &a->last_paired);
    if (!gain || !ends || !last_paired)
        return;
    for (size_t i = 0; i < all; ++i)
        gain[i] = 1;
    for (uint32_t i = 0; i < nt_circuit_all_senders(shape); ++i)
        last_paired[i] = NT_LIF_NEVER;
    for (uint32_t i = 0, rule = 0; i < ((const nt_lif_exp_config *)node->config)->projections.count;
         ++i) {
        const nt_circuit_projection *p = &own->projections[i];
        const nt_connection *list = own->plastic_connections + p->first_plastic;
        for (uint32_t k = 0; p->reward && k < p->synapses; ++k)
            *ends++ = (nt_plastic_ends){list[k].sender, list[k].target, rule};
        rule += p->reward != NULL;
    }
}

bool nt_circuit_list_plastic(nt_node *node, nt_failure *failure) {
    nt_circuit_node *own = node->data;
    uint64_t count = 0;
    if (!list_connections(node, &count, failure))
        return false;
    if (!count)
        return true;
    if (count * node->pass->streams > NT_MAX_VALUES)
        return nt_fail_model(failure, &((const nt_lif_exp_config *)node->config)->projections.place,
                             "more than 2^30 synapses would be plastic, over all trials");
    own->plastic.count = (uint32_t)count;
    own->plastic_connections = nt_pool_take(&node->plan->pool, count, sizeof(nt_connection));
    if (!own->plastic_connections)
        return nt_fail_memory(failure);
    if (!list_connections(node, &count, failure))
        return false;
    declare_tensors(node);
    return true;
}

bool nt_circuit_derive_plasticity(const nt_node *node, const nt_lif_exp_config *c, nt_arena *arena,
                                  nt_failure *failure) {
    size_t count = 0;
    for (size_t i = 0; i < c->projections.count; ++i)
        count += nt_circuit_plasticity(&c->projections.items[i]) != NULL;
    nt_lif_plasticity *rule =
        NT_ARENA_ADD(arena, ((nt_circuit_node *)node->data)->plastic.rules, count);
    for (size_t i = 0; rule && i < c->projections.count; ++i) {
        const nt_plasticity_config *given = nt_circuit_plasticity(&c->projections.items[i]);
        if (given && !nt_plasticity_derive(given, c->step.integer, rule++, failure))
            return false;
    }
    return true;
}

static void lay_out_touching(nt_node *node) {
    nt_circuit_node *own = node->data;
    nt_circuit_plastic *a = &own->plastic;
    const uint32_t senders = nt_circuit_senders(&nt_circuit_of(node)->shape);
    uint32_t *start = NT_ARENA_ADD(&node->arena, a->touching_start, (size_t)senders + 1);
    uint32_t *touching = NT_ARENA_ADD(&node->arena, a->touching, 2 * (size_t)a->count);
    if (!start || !touching)
        return;
    const nt_connection *list = own->plastic_connections;
    for (uint32_t k = 0; k < a->count; ++k) {
        ++start[list[k].target];
        start[list[k].sender] += list[k].sender != list[k].target;
    }
    nt_buckets_open(start, senders);
    for (uint32_t k = 0; k < a->count; ++k) {
        touching[start[list[k].target]++] = k;
        if (list[k].sender != list[k].target)
            touching[start[list[k].sender]++] = k;
    }
    nt_buckets_close(start, senders);
}

void nt_circuit_lay_out_plastic(nt_node *node, nt_synapse_table *table) {
    nt_circuit_node *own = node->data;
    nt_circuit_plastic *a = &own->plastic;
    const nt_circuit_shape *shape = &nt_circuit_of(node)->shape;
    const nt_synapse_table first =
        nt_circuit_add_table(shape, table, (size_t)shape->trials * a->count, &node->arena);
    double *weights = NT_ARENA_ADD(&node->arena, a->weights, a->count);
    uint32_t *positions = NT_ARENA_ADD(&node->arena, a->positions, a->count);
    lay_out_touching(node);
    if (node->arena.exhausted)
        return;
    table->trial_stride = a->count;
    for (uint32_t k = 0; k < a->count; ++k)
        nt_circuit_enter(shape, &first, &own->plastic_connections[k], false);
    nt_circuit_arrange_rows(shape, &first, 0, nt_circuit_senders(shape), 0);
    for (uint32_t k = 0; k < a->count; ++k) {
        positions[k] = nt_circuit_enter(shape, &first, &own->plastic_connections[k], true);
        weights[k] = own->plastic_connections[k].weight;
    }
    for (size_t trial = 1; trial < shape->trials; ++trial)
        memcpy(first.synapses + trial * a->count, first.synapses, a->count * sizeof(nt_synapse));
}

void nt_circuit_emit_plasticity(const nt_node *node, nt_emitter *emitter) {
    const nt_circuit_node *own = node->data;
    const nt_circuit_arguments *circuit = nt_circuit_of(node);
    const bool settles = emitter->phase == NT_PHASE_SETTLE;
    nt_circuit_plastic a = own->plastic;
    if (!a.count)
        return;
    a.shape = circuit->shape;
    a.synapses = circuit->tables[circuit->table_count - 1].synapses;
    a.step = circuit->state.step;
    a.spikes = circuit->spikes;
    for (uint32_t i = 0, rule = 0; i < ((const nt_lif_exp_config *)node->config)->projections.count;
         ++i) {
        const nt_circuit_projection *p = &own->projections[i];
        if (p->reward)
            nt_emit(emitter, &nt_circuit_reinforce_kernel,
                    &(nt_circuit_reinforce_arguments){
                        a, rule++, p->first_plastic, (uint32_t)p->synapses,
                        settles ? nt_emit_address(emitter, p->reward) : NULL});
    }
    if (!settles)
        return;
    nt_emit(emitter, &nt_circuit_observe_kernel, &a);
    nt_emit(emitter, &nt_circuit_remember_kernel, &a);
}
