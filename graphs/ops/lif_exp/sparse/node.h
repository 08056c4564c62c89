/* op: lif_exp. What the files of its sparse path share: a node's own data. */
#ifndef NT_GRAPHS_OPS_LIF_EXP_SPARSE_NODE_H
#define NT_GRAPHS_OPS_LIF_EXP_SPARSE_NODE_H

#include "graphs/ops/lif_exp/config/config.h"
#include "graphs/ops/spiking/spiking.h"
#include "kernels/glue/count.h"
#include "kernels/lif_exp/layout.h"

typedef struct nt_lif_exp_node {
    nt_lif_exp_arguments arguments;
    nt_lif_exp_network network;
    nt_spiking spiking;
    const nt_signal **sources;    /* each entry's, or NULL */
    const nt_count_range *ranges; /* for each of `activate`: the values that it takes whole */
    const nt_tally **tallies;     /* of the others; NULL for an entry with no source */
} nt_lif_exp_node;

/* Resolves the entries into sources and feeds. */
bool nt_lif_exp_wire(nt_node *node, nt_failure *failure);

/* Warns of kicks and weights that the keys ask for, and the arithmetic cannot give. */
bool nt_lif_exp_warn_of_limits(nt_node *node, nt_failure *failure);
bool nt_lif_exp_check_edited_rates(const nt_node *node, const nt_lif_exp_config *c,
                                   nt_failure *failure);

/* These count the values from sources that it cannot take whole. */
void nt_lif_exp_derive_ranges(const nt_node *node, const nt_lif_exp_config *c, nt_arena *arena);
bool nt_lif_exp_declare_tallies(nt_node *node);
void nt_lif_exp_emit_tallies(const nt_node *node, nt_emitter *emitter);

/* Where the addresses of a network's tensors of those names go. */
typedef struct nt_neuron_bindings {
    void *v, *g, *last_spike, *step;
} nt_neuron_bindings;

/* Both paths declare these alike, so an edit between them keeps the neurons' state. It returns the
 * fingerprint of state that counts in steps. */
uint64_t nt_lif_exp_declare_neurons(nt_node *node, uint32_t channels, nt_neuron_bindings to);

bool nt_lif_exp_describe(nt_node *node, nt_failure *failure);
bool nt_lif_exp_derive(const nt_node *node, const void *config, nt_arena *arena,
                       nt_failure *failure);
bool nt_lif_exp_node_lay_out(nt_node *node);
void nt_lif_exp_emit(const nt_node *node, nt_emitter *emitter);

#endif
