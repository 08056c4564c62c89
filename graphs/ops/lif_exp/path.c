/* op: lif_exp. Chooses a node's path, and passes its calls on. */
#include "graphs/ops/lif_exp/path.h"

#include "graphs/ops/lif_exp/circuit/node.h"

static bool needs_circuit(const nt_node *node) {
    const nt_lif_exp_config *c = node->config;
    const nt_connectome *connectome = c->connectome.data;
    const int64_t period_ns = node->plan->model->period_ns;
    const nt_value *own_keys[] = {
        &c->populations, &c->projections, &c->drive,         &c->poisson, &c->inhibitory_tau,
        &c->capacitance, &c->current,     &c->first_voltage, &c->scale,   &c->indegree_scale};
    for (size_t i = 0; i < NT_COUNT(own_keys); ++i) {
        if (own_keys[i]->given)
            return true;
    }
    return c->refractory_rule.integer == NT_LIKE_NEST || c->synapse.integer == NT_SYNAPSE_DELTA ||
           connectome->delays || c->threshold.number <= c->rest.number ||
           c->delay.integer < period_ns || period_ns > NT_LIF_EXP_MAX_STEPS * c->step.integer;
}

static bool is_circuit(const nt_node *node) {
    return ((const nt_circuit_node *)node->data)->chosen;
}

bool nt_lif_exp_path_describe(nt_node *node, nt_failure *failure) {
    ((nt_circuit_node *)node->data)->chosen = needs_circuit(node);
    return (is_circuit(node) ? nt_circuit_describe : nt_lif_exp_describe)(node, failure);
}

bool nt_lif_exp_path_close_loop(nt_node *node, nt_failure *failure) {
    return !is_circuit(node) || nt_circuit_close_loop(node, failure);
}

bool nt_lif_exp_path_derive(const nt_node *node, const void *config, nt_arena *arena,
                            nt_failure *failure) {
    return (is_circuit(node) ? nt_circuit_derive : nt_lif_exp_derive)(node, config, arena, failure);
}

bool nt_lif_exp_path_lay_out(nt_node *node) {
    return (is_circuit(node) ? nt_circuit_lay_out : nt_lif_exp_node_lay_out)(node);
}

void nt_lif_exp_path_emit(const nt_node *node, nt_emitter *emitter) {
    (is_circuit(node) ? nt_circuit_emit : nt_lif_exp_emit)(node, emitter);
}
