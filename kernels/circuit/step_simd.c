/* Steps a run of neurons that are alike, by vectors. It has the order of operations of rules.h. */
#include "kernels/circuit/cpu.h"
#include "kernels/support/vector_wide.h"

#define LANES NT_WIDE_LANES

typedef int32_t integers __attribute__((vector_size(sizeof(nt_vec)), aligned(4), may_alias));

typedef struct work {
    _Alignas(NT_CACHE_LINE) double input[NT_CIRCUIT_CHANNELS][NT_CIRCUIT_RUN];
    double drive[NT_CIRCUIT_RUN];
    const nt_circuit_stint *stint;
    nt_circuit_site site; /* of the run's first neuron */
    bool restless;
    size_t count; /* those in whole vectors */
    double *v;
    double *g[NT_CIRCUIT_CHANNELS];
    int64_t *last_spike;
} work;

static void take_arrivals(work *w, uint32_t slot) {
    const nt_circuit_arguments *a = w->stint->a;
    const nt_circuit_shape *s = &a->shape;
    const double unit = w->site.cell->weight_unit * s->quantum;
    for (size_t channel = 0; channel < s->channels; ++channel) {
        int32_t *ring = a->ring + (size_t)w->site.trial * nt_circuit_ring_words(s) +
                        ((size_t)slot * s->channels + channel) * s->neurons + w->site.neuron;
        double *input = w->input[channel];
        for (size_t k = 0, count = w->count; k < count; k += NT_LANES) {
            __builtin_prefetch(ring + k + NT_CIRCUIT_RUN, 1);
            *(nt_wide *)(input + k) = nt_wide_load_integers(ring + k) * unit;
            *(nt_wide *)(input + k + LANES) = nt_wide_load_integers(ring + k + LANES) * unit;
            *(integers *)(ring + k) = (integers){0};
        }
    }
}

/* The few draws that are beyond the table are made again, one by one. */
static void add_poisson(work *w, nt_circuit_feed feed, int64_t step) {
    static const int32_t lanes[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    const nt_circuit_entry *entry = &w->site.entries[feed.entry];
    const double value = nt_circuit_value(w->stint->a, &w->site, feed);
    nt_poisson_table of_source;
    if (entry->width)
        nt_poisson_tabulate(&of_source, nt_greater(value, 0) * entry->gain, 0);
    const nt_poisson_table *table = entry->width ? &of_source : &entry->table;
    const uint64_t key = nt_circuit_poisson_key(entry, w->site.salt, step);
    const uint32_t length = table->likely;
    const double weight = entry->weight;
    double *input = w->input[entry->channel];
    _Alignas(NT_CACHE_LINE) int32_t bits[NT_CIRCUIT_RUN];
    nt_vec_bits members = (nt_vec_bits)(*(const integers *)lanes) + feed.member;
    for (size_t k = 0, count = w->count; k < count; k += NT_LANES, members += NT_LANES) {
        nt_vec_bits hashed = members;
        NT_POISSON_HASH(hashed, key);
        *(integers *)(bits + k) = (integers)hashed;
    }
    for (size_t k = 0, count = w->count; k < count; k += NT_LANES) {
        const integers drawn = *(const integers *)(bits + k);
        integers counts = {0};
        integers beyond = counts - 1;
        for (uint32_t j = 0; j < length; ++j) {
            beyond = drawn > table->thresholds[j];
            counts -= beyond;
        }
        if (nt_wide_mask_bits((nt_wide_bits)beyond != 0)) {
            for (uint32_t lane = 0; lane < NT_LANES; ++lane)
                input[k + lane] +=
                    nt_circuit_poisson(entry, value, key, feed.member + (uint32_t)k + lane) *
                    weight;
            continue;
        }
        *(integers *)(bits + k) = counts;
        *(nt_wide *)(input + k) += nt_wide_load_integers(bits + k) * weight;
        *(nt_wide *)(input + k + LANES) += nt_wide_load_integers(bits + k + LANES) * weight;
    }
}

static void flush(double *values, size_t count) {
    for (nt_wide *value = (nt_wide *)values; value < (nt_wide *)(values + count); ++value)
        *value = nt_wide_where(~(nt_wide_abs(*value) < NT_LIF_EXP_FLUSH_BELOW), *value);
}

static void fire(const work *w, size_t first, unsigned lanes, uint32_t at) {
    const nt_circuit_arguments *a = w->stint->a;
    for (; lanes; lanes &= lanes - 1) {
        const size_t k = first + nt_lowest_bit(lanes);
        w->v[k] = w->site.cell->reset;
        w->last_spike[k] = w->stint->tick_step + at;
        w->stint->fired[k] |= 1U << (at - w->stint->first);
        for (size_t channel = 0; !a->nest && channel < a->shape.channels; ++channel)
            w->g[channel][k] = 0;
    }
}

NT_ALWAYS_INLINE bool advance(const work *w, uint32_t at, bool nest, size_t channels) {
    const nt_cell c = *w->site.cell;
    const nt_circuit_gates gates =
        nt_circuit_gates_at(nest, w->restless ? 0 : c.refractory_steps, w->stint->tick_step + at);
    double *const all_v = w->v;
    double *const all_g[] = {w->g[0], w->g[1]};
    const int64_t *const all_last = w->last_spike;
    bool any = false;
    for (size_t k = 0, count = w->count; k < count; k += LANES) {
        const nt_wide_bits last_spike = *(const nt_wide_bits *)(all_last + k);
        const nt_wide_bits is_free = last_spike < gates.free_before;
        const nt_wide old_v = *(nt_wide *)(all_v + k);
        nt_wide v = c.v_decay * old_v;
        for (size_t channel = 0; channel < channels; ++channel) {
            const nt_wide input = *(const nt_wide *)(w->input[channel] + k);
            const nt_wide g =
                *(nt_wide *)(all_g[channel] + k) +
                (nest ? input : nt_wide_where(last_spike < gates.hears_before, input));
            const nt_wide decayed = g * c.g_decay[channel];
            v += c.coupling[channel] * g;
            *(nt_wide *)(all_g[channel] + k) = nest ? decayed : nt_wide_select(is_free, decayed, g);
        }
        v += *(const nt_wide *)(w->drive + k);
        *(nt_wide *)(all_v + k) = nt_wide_select(is_free, v, old_v);
        const unsigned lanes =
            nt_wide_mask_bits(is_free & (nest ? v >= c.threshold : v > c.threshold));
        if (__builtin_expect(lanes != 0, 0)) {
            fire(w, k, lanes, at);
            any = true;
        }
    }
    return any;
}

static bool run_step(work *w, uint32_t at, uint32_t slot) {
    const nt_circuit_arguments *a = w->stint->a;
    const int64_t step = w->stint->tick_step + at;
    take_arrivals(w, slot);
    for (uint32_t k = 0; k < w->site.feed_count; ++k) {
        const nt_circuit_entry *entry = &a->entries[w->site.feeds[k].entry];
        if (entry->kind == NT_CIRCUIT_POISSON && entry->gain != 0)
            add_poisson(w, w->site.feeds[k], step);
    }
    if (nt_circuit_flushes_at(step)) {
        flush(w->v, w->count);
        for (size_t channel = 0; channel < a->shape.channels; ++channel)
            flush(w->g[channel], w->count);
    }
    if (a->shape.channels == 1)
        return a->nest ? advance(w, at, true, 1) : advance(w, at, false, 1);
    return a->nest ? advance(w, at, true, 2) : advance(w, at, false, 2);
}

static void find_drives(work *w) {
    const nt_circuit_stint *stint = w->stint;
    const nt_circuit_stimulus first = nt_circuit_stimulus_of(stint->a, &w->site);
    w->restless = first.restless;
    for (size_t k = 0, count = w->count; k < count; k += LANES)
        *(nt_wide *)(w->drive + k) = first.drive - (nt_wide){0};
    nt_circuit_site site = w->site;
    for (size_t k = 1; stint->run.driven_apart && k < w->count; ++k) {
        site.feeds += site.feed_count;
        w->drive[k] = nt_circuit_stimulus_of(stint->a, &site).drive;
    }
}

static bool step_run(const nt_circuit_stint *stint) {
    const nt_circuit_arguments *a = stint->a;
    const uint32_t count = stint->run.alike ? stint->run.count / NT_LANES * NT_LANES : 0;
    bool any = count < stint->run.count && nt_circuit_step_singly(stint, count);
    if (!count)
        return any;
    const size_t index = (size_t)stint->trial * a->shape.neurons + stint->run.first;
    work w;
    w.stint = stint;
    w.site = nt_circuit_site_of(a, stint->trial, stint->run.first);
    w.count = count;
    w.v = a->state.v + index;
    w.g[0] = a->state.g + index;
    w.g[1] = w.g[0] + (a->shape.channels > 1 ? nt_circuit_all_neurons(&a->shape) : 0);
    w.last_spike = a->state.last_spike + index;
    find_drives(&w);
    for (uint32_t at = stint->first, slot = stint->slot; at < stint->end; ++at) {
        any |= run_step(&w, at, slot);
        slot = slot + 1 == a->shape.slots ? 0 : slot + 1;
    }
    return any;
}

void NT_SIMD_NAME(nt_circuit_step)(const void *arguments, const nt_target *target) {
    nt_circuit_run_tick(arguments, target, step_run);
}
