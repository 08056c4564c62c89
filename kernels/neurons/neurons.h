/* One forward Euler step of a layer of neurons, which have no synapses among them. */
#ifndef NT_KERNELS_NEURONS_NEURONS_H
#define NT_KERNELS_NEURONS_NEURONS_H

#include "kernels/support/clock.h"
#include "kernels/support/tasks.h"

NT_BEGIN_C

/* Each is [size]. What is NULL is left out of the equations. */
typedef struct nt_neuron_parameters {
    const float *w_in; /* these two for a synaptic current */
    const float *tau_syn;
    const float *r;
    const float *tau_mem; /* these two for a leak */
    const float *v_leak;
    const float *v_threshold;
    const float *v_reset; /* with none, a spike subtracts the threshold */
} nt_neuron_parameters;

typedef struct nt_neurons_arguments {
    uint32_t streams;
    uint32_t size;
    nt_neuron_parameters p;
    const float *dt;
    const nt_clock *clock;
    const float *x; /* [streams, size], as are the rest */
    const float *v_before;
    const float *i_before;
    float *v;
    float *i;
    float *y;        /* 1 for a spike, or 0 */
    nt_word *spikes; /* the same as bits, with no gap between streams */
} nt_neurons_arguments;

/* A stream starts from 0, and so does state that is not finite. */
NT_SHARED float nt_neurons_recall(float before, bool goes_on) {
    return goes_on && isfinite(before) ? before : 0;
}

/* Returns whether the neuron spikes. `at` counts those of all streams. */
NT_SHARED bool nt_neurons_step(const nt_neurons_arguments *a, uint32_t at) {
    const nt_neuron_parameters *p = &a->p;
    const uint32_t stream = a->streams == 1 ? 0 : at / a->size;
    const uint32_t n = at - stream * a->size;
    const bool goes_on = nt_clock_streams(a->clock)[stream].age;
    const float dt = *a->dt;
    float current = a->x[at];
    float v = nt_neurons_recall(a->v_before[at], goes_on);
    if (p->tau_syn) {
        const float before = nt_neurons_recall(a->i_before[at], goes_on);
        current = before + dt / p->tau_syn[n] * (p->w_in[n] * current - before);
        a->i[at] = current;
    }
    if (p->tau_mem)
        v += dt / p->tau_mem[n] * (p->v_leak[n] - v + p->r[n] * current);
    else
        v += dt * p->r[n] * current;
    const bool fires = p->v_threshold && v > p->v_threshold[n];
    if (fires)
        v = p->v_reset ? p->v_reset[n] : v - p->v_threshold[n];
    a->v[at] = v;
    if (p->v_threshold)
        a->y[at] = fires;
    return fires;
}

/* A task makes one word of spikes. */
NT_SHARED size_t nt_neurons_tasks(const nt_neurons_arguments *a) {
    return nt_divide_up((size_t)a->streams * a->size, 32);
}

NT_SHARED void nt_neurons_task(const nt_neurons_arguments *a, size_t index) {
    const uint32_t first = (uint32_t)index * 32;
    uint32_t bits = 0;
    NT_ACROSS(bit, 0, nt_min_size(a->streams * a->size - first, 32)) {
        bits |= (uint32_t)nt_neurons_step(a, first + bit) << bit;
    }
    NT_FOLD_LANES(bits, bits | nt_other);
    if (a->spikes && NT_LANE == 0)
        a->spikes[index] = bits;
}

NT_KERNEL_DECLARE(neurons);
NT_SIMD_DECLARE(nt_cpu_function, nt_neurons);

NT_END_C

#endif
