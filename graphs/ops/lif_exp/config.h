/* op: lif_exp. The records of its keys. */
#ifndef NT_GRAPHS_OPS_LIF_EXP_CONFIG_H
#define NT_GRAPHS_OPS_LIF_EXP_CONFIG_H

#include "graphs/model/keys.h"

/* An entry of `activate`. One of `silence` has the first three keys, and `voltages` two. */
typedef struct nt_lif_exp_entry_config {
    nt_value group, ids, from, rate, train, refractory;
} nt_lif_exp_entry_config;

typedef struct nt_lif_exp_config {
    nt_value connectome, step, rest, reset, threshold, tau, synapse_tau, refractory, delay,
        synapse_scale, kick, activate, silence, rates, voltages, trial;
} nt_lif_exp_config;

/* Those of `activate` come first. */
static inline size_t nt_lif_exp_entries(const nt_lif_exp_config *c) {
    return c->activate.count + c->silence.count;
}

static inline const nt_value *nt_lif_exp_entry_at(const nt_lif_exp_config *c, size_t index) {
    return index < c->activate.count ? &c->activate.items[index]
                                     : &c->silence.items[index - c->activate.count];
}

#endif
