/* op: lif. What its files share: the records of its keys, and a node's own data. */
#ifndef NT_GRAPHS_OPS_LIF_NODE_H
#define NT_GRAPHS_OPS_LIF_NODE_H

#include "graphs/ops/spiking/plasticity.h"
#include "graphs/ops/spiking/spiking.h"
#include "kernels/lif/layout.h"

typedef struct nt_lif_noise_config {
    nt_value kicks, amount;
} nt_lif_noise_config;

/* An entry of `drive`, which has the first two keys, or of `stimulate`. */
typedef struct nt_lif_feed_config {
    nt_value from, group, amount, cap;
} nt_lif_feed_config;

typedef struct nt_lif_config {
    nt_value connectome, tau, threshold, refractory, floor, synapse_scale, baseline_max, noise,
        seed, drive, stimulate, rates, plasticity;
} nt_lif_config;

typedef struct nt_lif_node {
    nt_lif_arguments arguments;
    nt_lif_network network;
    const nt_signal **sources; /* the drives, then the stimuli */
    const nt_signal *reward;
    nt_spiking spiking;
    const nt_tally *capped;
    nt_lif_parked *parked; /* if it has late spikes */
    size_t candidates;     /* the edges that would be plastic with no budget */
    /* Fingerprints of the stimulated groups and the plastic edges. */
    uint64_t stimulus_fingerprint;
    uint64_t slot_fingerprint;
} nt_lif_node;

/* Resolves the node's sources, groups and plastic edges into its network and counts. */
bool nt_lif_wire(nt_node *node, nt_failure *failure);

/* Declares the baselines, and leaves in `*random` the generator's state after they were drawn. */
void nt_lif_declare_draws(nt_node *node, uint32_t *random);

/* On a GPU: gives the node late spikes where that pays. False when out of memory. */
bool nt_lif_lay_out_late(nt_node *node);
void nt_lif_emit_late(const nt_node *node, nt_emitter *emitter);

bool nt_lif_describe(nt_node *node, nt_failure *failure);
bool nt_lif_derive(const nt_node *node, const void *config, nt_arena *arena, nt_failure *failure);
bool nt_lif_node_lay_out(nt_node *node);
void nt_lif_emit(const nt_node *node, nt_emitter *emitter);

#endif
