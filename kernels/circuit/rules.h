/* A circuit's arithmetic for one neuron, shared by every back end. */
#ifndef NT_KERNELS_CIRCUIT_RULES_H
#define NT_KERNELS_CIRCUIT_RULES_H

#include "kernels/circuit/circuit.h"
#include "kernels/lif_exp/rules.h"

/* At one step in so many, what is about to become a slow subnormal becomes 0. */
#define NT_CIRCUIT_FLUSH_EVERY 32

/* Where one neuron of one trial finds its constants and its feeds. */
typedef struct nt_circuit_site {
    const nt_cell *cell;
    const nt_circuit_entry *entries;
    const nt_circuit_feed *feeds;
    uint32_t feed_count;
    uint32_t neuron;
    uint32_t trial;
    uint64_t salt;
} nt_circuit_site;

NT_SHARED nt_circuit_site nt_circuit_site_of(const nt_circuit_arguments *a, uint32_t trial,
                                             uint32_t neuron) {
    const uint32_t first = a->feed_start[neuron];
    nt_circuit_site site = {a->cells + a->cell_of[neuron],      a->entries, a->feeds + first,
                            a->feed_start[neuron + 1] - first,  neuron,     trial,
                            nt_lif_trial_salt(a->trials, trial)};
    return site;
}

NT_SHARED double nt_circuit_value(const nt_circuit_arguments *a, const nt_circuit_site *site,
                                  nt_circuit_feed feed) {
    const nt_circuit_entry *entry = &site->entries[feed.entry];
    if (!entry->width)
        return entry->offset;
    const size_t element =
        (size_t)site->trial * entry->width + (entry->width > 1 ? feed.member : 0);
    return entry->offset + nt_lif_input(a->sources[feed.entry][element]);
}

/* What its feeds do to a neuron all through a tick. */
typedef struct nt_circuit_stimulus {
    double drive; /* added to v at each step */
    bool restless;
    bool silenced;
    bool has_events; /* which differ from step to step */
} nt_circuit_stimulus;

NT_SHARED nt_circuit_stimulus nt_circuit_stimulus_of(const nt_circuit_arguments *a,
                                                     const nt_circuit_site *site) {
    nt_circuit_stimulus stimulus = {0, false, false, false};
    double current = site->cell->current;
    for (uint32_t k = 0; k < site->feed_count; ++k) {
        const nt_circuit_entry *entry = &site->entries[site->feeds[k].entry];
        const double value = nt_circuit_value(a, site, site->feeds[k]);
        if (entry->kind == NT_CIRCUIT_DRIVE)
            current += value * entry->gain;
        else if (entry->kind == NT_CIRCUIT_SILENCE)
            stimulus.silenced |= value > 0;
        else
            stimulus.has_events |= entry->gain != 0;
        if (entry->kind == NT_CIRCUIT_POISSON && value > 0)
            current += value * entry->steady_gain * site->cell->mean_current[entry->channel];
        stimulus.restless |= entry->restless;
    }
    stimulus.drive = current * site->cell->current_gain;
    return stimulus;
}

/* What reaches a neuron at one step. */
typedef struct nt_circuit_input {
    double weights[NT_CIRCUIT_CHANNELS];
    bool kicked;
} nt_circuit_input;

NT_SHARED uint64_t nt_circuit_poisson_key(const nt_circuit_entry *entry, uint64_t salt,
                                          int64_t step) {
    return nt_random_at(entry->seed ^ salt, (uint64_t)step);
}

NT_SHARED double nt_circuit_poisson(const nt_circuit_entry *entry, double value, uint64_t key,
                                    uint32_t member) {
    NT_POISSON_HASH(member, key);
    return nt_poisson_look_up(&entry->table, nt_greater(value, 0) * entry->gain, (int32_t)member);
}

/* Kicks are drawn as the sparse path draws them. */
NT_SHARED bool nt_circuit_is_kicked(const nt_circuit_site *site, const nt_circuit_entry *entry,
                                    double value, int64_t step, uint32_t within) {
    if (entry->kind == NT_CIRCUIT_TRAIN)
        return value >= 1 && value <= NT_LIF_EXP_STEP_BITS && (uint32_t)value >> within & 1;
    return nt_lif_exp_poisson(nt_mix(entry->seed + site->neuron) ^ site->salt, (uint64_t)step, 1,
                              value * entry->gain);
}

/* Adds the events of `step`, which is number `within` of its tick. */
NT_SHARED void nt_circuit_add_events(const nt_circuit_arguments *a, const nt_circuit_site *site,
                                     int64_t step, uint32_t within, nt_circuit_input *input) {
    for (uint32_t k = 0; k < site->feed_count; ++k) {
        const nt_circuit_feed feed = site->feeds[k];
        const nt_circuit_entry *entry = &site->entries[feed.entry];
        if (entry->kind == NT_CIRCUIT_DRIVE || entry->kind == NT_CIRCUIT_SILENCE ||
            entry->gain == 0)
            continue;
        const double value = nt_circuit_value(a, site, feed);
        if (entry->kind != NT_CIRCUIT_POISSON) {
            input->kicked |= nt_circuit_is_kicked(site, entry, value, step, within);
            continue;
        }
        const uint64_t key = nt_circuit_poisson_key(entry, site->salt, step);
        const double weight = nt_circuit_poisson(entry, value, key, feed.member) * entry->weight;
        if (entry->channel)
            input->weights[1] += weight;
        else
            input->weights[0] += weight;
    }
}

typedef struct nt_circuit_neuron {
    double v;
    double g[NT_CIRCUIT_CHANNELS];
    int64_t last_spike;
} nt_circuit_neuron;

NT_SHARED nt_circuit_neuron nt_circuit_load(const nt_circuit_shape *s,
                                            const nt_circuit_neurons *from, size_t index) {
    nt_circuit_neuron n = {
        from->v[index],
        {from->g[index], s->channels > 1 ? from->g[nt_circuit_all_neurons(s) + index] : 0},
        from->last_spike[index]};
    return n;
}

NT_SHARED void nt_circuit_store(const nt_circuit_shape *s, const nt_circuit_neurons *to,
                                size_t index, const nt_circuit_neuron *n) {
    to->v[index] = n->v;
    to->g[index] = n->g[0];
    if (s->channels > 1)
        to->g[nt_circuit_all_neurons(s) + index] = n->g[1];
    to->last_spike[index] = n->last_spike;
}

/* A neuron whose last spike was before `free_before` integrates, and one whose last was before
 * `hears_before` takes its input. NEST's is frozen for a step longer, and always hears. */
typedef struct nt_circuit_gates {
    int64_t free_before;
    int64_t hears_before;
} nt_circuit_gates;

NT_SHARED nt_circuit_gates nt_circuit_gates_at(bool nest, int64_t refractory_steps, int64_t step) {
    const int64_t frozen = nest || refractory_steps ? refractory_steps : 1;
    nt_circuit_gates gates = {step - frozen + !nest, nest ? INT64_MAX : step - frozen};
    return gates;
}

NT_SHARED bool nt_circuit_flushes_at(int64_t step) {
    return (uint64_t)step % NT_CIRCUIT_FLUSH_EVERY == 0;
}

/* Returns whether it fires. */
NT_SHARED bool nt_circuit_advance(bool nest, uint32_t channels, const nt_cell *c,
                                  const nt_circuit_stimulus *stimulus,
                                  const nt_circuit_input *input, int64_t step,
                                  nt_circuit_neuron *n) {
    const nt_circuit_gates gates =
        nt_circuit_gates_at(nest, stimulus->restless ? 0 : c->refractory_steps, step);
    const bool is_free = n->last_spike < gates.free_before;
    const bool hears = n->last_spike < gates.hears_before;
    if (nt_circuit_flushes_at(step)) {
        n->v = nt_lif_exp_flush(n->v);
        for (uint32_t k = 0; k < channels; ++k)
            n->g[k] = nt_lif_exp_flush(n->g[k]);
    }
    double v = c->v_decay * n->v;
    for (uint32_t k = 0; k < channels; ++k) {
        const double g = n->g[k] + (hears ? input->weights[k] : 0);
        v += c->coupling[k] * g;
        n->g[k] = is_free || nest ? g * c->g_decay[k] : g;
    }
    v += stimulus->drive;
    if (!is_free)
        return false;
    if (!(nest ? v >= c->threshold : v > c->threshold)) {
        n->v = input->kicked ? v + c->kick : v;
        return false;
    }
    n->v = c->reset;
    n->last_spike = step;
    if (!nest)
        n->g[0] = n->g[1] = 0;
    return true;
}

/* One channel of the port `voltages`, over all trials. */
NT_SHARED void nt_circuit_probe(const nt_circuit_publish_arguments *p, const double *v,
                                uint32_t index) {
    const nt_circuit_arguments *a = &p->circuit;
    const uint32_t neuron = p->probed[index % p->probes];
    p->voltages_out[index] = (float)(v[index / p->probes * a->shape.neurons + neuron] +
                                     a->cells[a->cell_of[neuron]].rest);
}

#endif
