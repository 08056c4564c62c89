/* The step of a layer of neurons on vectors. It gives the bits of its scalar twin. */
#include "kernels/neurons/neurons.h"

#include "kernels/support/vector_math.h"

/* Some neighbouring neurons of one stream. */
typedef struct lanes {
    size_t neuron;
    size_t at; /* counts the neurons of all streams */
    size_t count;
    bool goes_on;
} lanes;

NT_ALWAYS_INLINE nt_vec parameter(const float *values, lanes l) {
    return nt_vec_load_up_to(values + l.neuron, l.count);
}

NT_ALWAYS_INLINE nt_vec recall(const float *state, lanes l) {
    const nt_vec before = nt_vec_load_up_to(state + l.at, l.count);
    const nt_mask kept = nt_vec_less(nt_vec_abs(before), nt_vec_splat(l.goes_on ? INFINITY : 0));
    return nt_vec_select(kept, before, nt_vec_splat(0));
}

NT_ALWAYS_INLINE nt_vec integrate(const nt_neurons_arguments *a, float dt, lanes l) {
    const nt_neuron_parameters *p = &a->p;
    nt_vec current = nt_vec_load_up_to(a->x + l.at, l.count);
    if (p->tau_syn) {
        const nt_vec before = recall(a->i_before, l);
        current =
            before + dt / parameter(p->tau_syn, l) * (parameter(p->w_in, l) * current - before);
        nt_vec_store_up_to(a->i + l.at, l.count, current);
    }
    const nt_vec v = recall(a->v_before, l);
    const nt_vec r = parameter(p->r, l);
    if (!p->tau_mem)
        return v + dt * r * current;
    return v + dt / parameter(p->tau_mem, l) * (parameter(p->v_leak, l) - v + r * current);
}

/* Returns a bit for each lane that spikes. */
NT_ALWAYS_INLINE uint32_t step(const nt_neurons_arguments *a, float dt, lanes l) {
    const nt_vec v = integrate(a, dt, l);
    if (!a->p.v_threshold) {
        nt_vec_store_up_to(a->v + l.at, l.count, v);
        return 0;
    }
    const nt_vec threshold = parameter(a->p.v_threshold, l);
    const nt_mask fires = nt_vec_less(threshold, v);
    const nt_vec reset = a->p.v_reset ? parameter(a->p.v_reset, l) : v - threshold;
    nt_vec_store_up_to(a->v + l.at, l.count, nt_vec_select(fires, reset, v));
    nt_vec_store_up_to(a->y + l.at, l.count,
                       nt_vec_select(fires, nt_vec_splat(1), nt_vec_splat(0)));
    return nt_mask_bits(fires) & ((1U << l.count) - 1);
}

void NT_SIMD_NAME(nt_neurons)(const void *arguments, const nt_target *target) {
    (void)target;
    const nt_neurons_arguments a = *(const nt_neurons_arguments *)arguments;
    const float dt = *a.dt;
    uint64_t bits = 0; /* of the word that is being filled, and perhaps the next */
    size_t at = 0;
    for (size_t stream = 0; stream < a.streams; ++stream) {
        const bool goes_on = nt_clock_streams(a.clock)[stream].age;
        for (size_t neuron = 0; neuron < a.size; neuron += NT_LANES) {
            const size_t count = nt_min_size(a.size - neuron, NT_LANES);
            /* A constant count spares whole vectors the tests for a last one. */
            const uint64_t fired = count == NT_LANES
                                       ? step(&a, dt, (lanes){neuron, at, NT_LANES, goes_on})
                                       : step(&a, dt, (lanes){neuron, at, count, goes_on});
            bits |= fired << at % 32;
            if (a.spikes && at % 32 + count >= 32) {
                a.spikes[at / 32] = (uint32_t)bits;
                bits >>= 32;
            }
            at += count;
        }
    }
    if (a.spikes && at % 32)
        a.spikes[at / 32] = (uint32_t)bits;
}
