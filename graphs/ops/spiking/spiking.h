/* What the spiking ops share: a connectome's groups, the spike port, and rates. */
#ifndef NT_GRAPHS_OPS_SPIKING_SPIKING_H
#define NT_GRAPHS_OPS_SPIKING_SPIKING_H

#include "graphs/plan/declare.h"
#include "kernels/lif/network.h"
#include "kernels/lif/rates.h"

/* The row of a key table for `rates`, whose record is `config`. */
#define NT_RATES_KEY(config)                                                                       \
    {                                                                                              \
        NT_KEY(config, rates, NT_KEY_RECORD), .table = &nt_rates_keys,                             \
                                              .help = "Running firing rates, in Hz."               \
    }
extern const nt_key_table nt_rates_keys;

typedef struct nt_spiking {
    nt_lif_rated rated;
    nt_signal *spikes;
    const nt_signal *group_rates;
    const nt_signal *neuron_rates;
    const nt_signal *voltages;
    const uint32_t *probed; /* the neuron of each channel of that */
    uint64_t fingerprint;   /* a fingerprint of the neurons */
    uint64_t rate_fingerprint;
} nt_spiking;

/* Gives the node its connectome and ports, and sizes `rates` from the key of that name. The trials
 * of a batch lie end to end, so that spikes and rates know neuron i of trial t as t * neurons + i.
 */
bool nt_spiking_describe(nt_spiking *spiking, nt_node *node, const nt_connectome *connectome,
                         const nt_value *key, nt_lif_rates *rates, nt_failure *failure);

/* Declares the port `voltages`, of the neurons that a group's `name` or a list of `ids` gives. */
bool nt_spiking_describe_voltages(nt_spiking *spiking, nt_node *node, const nt_value *name,
                                  const nt_value *ids, nt_failure *failure);

/* Declares the tensor `past_trials`, and numbers the trials from the key `first`. */
void nt_spiking_declare_trials(nt_node *node, const nt_value *first, nt_lif_trials *trials);

/* Adds a line about the node to the plan's warnings. It fails only when out of memory. */
bool nt_spiking_warn(nt_node *node, nt_failure *failure, const char *format, ...) NT_PRINTF(3);

/* Declares the tensor `mean_rates`. */
void nt_spiking_declare_rates(const nt_spiking *spiking, nt_node *node, nt_lif_rates *rates);

nt_lif_smoothing nt_spiking_smoothing(const nt_node *node, const nt_value *key);

/* Says how long the node remembers its drive: by its neurons' time constant, and its `rates`. */
void nt_spiking_set_fading(nt_node *node, double neuron_seconds, const nt_value *rates);

bool nt_spiking_lay_out(const nt_spiking *spiking, nt_node *node, nt_lif_rates *rates);

/* Points `rates` at its ports, for act. */
void nt_spiking_emit(const nt_spiking *spiking, const nt_emitter *emitter, nt_lif_rates *rates);

/* In settle: counts the values from other nodes that were not finite. */
void nt_spiking_emit_counts(nt_emitter *emitter);

/* Gives `*table`, in a step's arguments, the addresses that the sources have in this frame. */
void nt_spiking_emit_sources(const nt_emitter *emitter, const nt_signal *const *sources,
                             size_t count, const float *const **table);

static inline nt_lif_rows nt_spiking_rows(const nt_connectome *connectome) {
    return (nt_lif_rows){connectome->row_start, connectome->targets, connectome->weights};
}

/* The group that a key names, or NULL with a failure. */
const nt_neuron_group *nt_spiking_group(const nt_node *node, const nt_value *name,
                                        nt_failure *failure);

/* The neurons that one of two keys gives: a group's `name`, or a list of `ids`. */
bool nt_spiking_choose(nt_node *node, const nt_value *name, const nt_value *ids,
                       nt_neuron_group *group, nt_failure *failure);

/* A bit for each of the node's neurons, set for these. NULL when out of memory. */
const uint32_t *nt_spiking_mask(nt_node *node, nt_lif_members members);

/* Fails unless the source has a value for each member, or one for them all. */
bool nt_spiking_check_width(const nt_value *key, const nt_signal *source,
                            const nt_neuron_group *group, nt_failure *failure);

uint64_t nt_spiking_hash_group(uint64_t hash, const nt_neuron_group *group);

/* Declares a state tensor of one axis, and returns its first values. */
void *nt_spiking_state(nt_node *node, const char *name, nt_element element, size_t count,
                       uint64_t fingerprint, void *binding);

#endif
