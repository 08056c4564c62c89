/* op: lif. Seeds a node's generator, and draws its baselines. */
#include "graphs/ops/lif/node.h"
#include "kernels/lif/rules.h"

/* Returns the generator's state after the draws. */
static uint32_t draw_baselines(const nt_node *node, uint32_t random, float *baseline) {
    const nt_lif_config *config = node->config;
    for (uint32_t i = 0; i < node->traits.connectome->neurons; ++i) {
        random = nt_xorshift(random);
        baseline[i] = (float)(random / 0x1p32 * fabs(config->baseline_max.number));
    }
    return random;
}

/* The `lif` nodes among the model's first `count`. */
static size_t count_networks(const nt_node *node, size_t count) {
    size_t networks = 0;
    for (size_t i = 0; i < count; ++i)
        networks += node->plan->nodes[i].op == node->op;
    return networks;
}

/* Baselines are not saved, so a checkpoint says which seed they came from. It then gives the same
 * network whatever the order of the nodes. One that does not say had them from the model's seed. */
static void declare_rows(nt_node *node, uint32_t shared_seed, uint32_t own_seed) {
    nt_lif_node *lif = node->data;
    nt_lif_arguments *a = &lif->arguments;
    nt_tensor *row = nt_node_declare(node, (nt_tensor_spec){.name = "own_baselines",
                                                            .element = NT_ELEMENT_U32,
                                                            .role = NT_TENSOR_STATE,
                                                            .shape = {1},
                                                            .fingerprint = lif->spiking.fingerprint,
                                                            .binding = &a->state.baseline_row});
    float *rows = NT_ARENA_ADD(&node->arena, a->tables.baseline_rows, 2 * (size_t)a->neurons);
    if (!row || !rows)
        return;
    row->flags |= NT_TENSOR_OPTIONAL;
    draw_baselines(node, shared_seed, rows);
    draw_baselines(node, own_seed, rows + a->neurons);
}

void nt_lif_declare_draws(nt_node *node, uint32_t *random) {
    const nt_value *given = &((const nt_lif_config *)node->config)->seed;
    nt_lif_node *lif = node->data;
    nt_lif_arguments *a = &lif->arguments;
    float *baseline = nt_node_tensor(node, (nt_tensor_spec){.name = "baseline",
                                                            .element = NT_ELEMENT_F32,
                                                            .role = NT_TENSOR_CONSTANT,
                                                            .shape = {a->neurons},
                                                            .fingerprint = lif->spiking.fingerprint,
                                                            .binding = &a->tables.baseline});
    if (node->arena.exhausted)
        return;
    uint32_t shared_seed = node->plan->model->seed;
    /* xorshift cannot start at 0. */
    uint32_t own_seed = 1 + (uint32_t)(nt_node_seed(node) % UINT32_MAX);
    if (given->given)
        shared_seed = own_seed = (uint32_t)given->integer;
    const bool is_first = count_networks(node, (size_t)(node - node->plan->nodes)) == 0;
    a->first_baseline_row = !is_first;
    *random = draw_baselines(node, is_first ? shared_seed : own_seed, baseline);
    if (count_networks(node, node->plan->node_count) > 1)
        declare_rows(node, shared_seed, own_seed);
}
