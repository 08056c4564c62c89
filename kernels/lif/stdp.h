/* Reward-modulated STDP for one synapse; docs/spiking.md has the rule. Its times count the ticks of
 * `lif`, or the steps of `lif_exp`. */
#ifndef NT_KERNELS_LIF_STDP_H
#define NT_KERNELS_LIF_STDP_H

#include "kernels/support/exact_math.h"

#define NT_LIF_TABULATED_TICKS 2048

/* exp(-ticks / time_constant), with the commonest gaps worked out beforehand. */
typedef struct nt_lif_fading {
    double time_constant;
    double after[NT_LIF_TABULATED_TICKS];
} nt_lif_fading;

typedef struct nt_lif_plasticity {
    int64_t window_ticks;
    double potentiation;
    double depression;
    double learning_rate;
    double restoring;
    double min_gain;
    double max_gain;
    nt_lif_fading trace;
    nt_lif_fading pair;
} nt_lif_plasticity;

NT_SHARED double nt_lif_clamp(double x, double low, double high) {
    return x < low ? low : x > high ? high : x;
}

NT_SHARED double nt_lif_fade_exactly(const nt_lif_fading *fading, int64_t ticks) {
    return nt_exact_exp(-(double)ticks / fading->time_constant);
}

NT_SHARED double nt_lif_fade(const nt_lif_fading *fading, int64_t ticks) {
    return (uint64_t)ticks < NT_LIF_TABULATED_TICKS ? fading->after[ticks]
                                                    : nt_lif_fade_exactly(fading, ticks);
}

/* A plastic synapse's state. */
typedef struct nt_stdp_synapse {
    float *gain;
    float *trace;
    int64_t *touched;
} nt_stdp_synapse;

NT_SHARED void nt_stdp_touch(const nt_lif_plasticity *p, nt_stdp_synapse s, int64_t now,
                             double change) {
    double trace = *s.trace;
    int64_t ticks = now - *s.touched;
    if (trace != 0)
        trace *= nt_lif_fade(&p->trace, ticks);
    *s.trace = (float)nt_lif_clamp(trace + change, -1, 1);
    *s.touched = now;
}

/* One end spikes `now`, and the other last did at `other`. */
NT_SHARED void nt_stdp_pair(const nt_lif_plasticity *p, nt_stdp_synapse s, bool is_target,
                            int64_t now, int64_t other) {
    if (other < now - p->window_ticks)
        return;
    double size = is_target ? p->potentiation : -p->depression;
    nt_stdp_touch(p, s, now, size * nt_lif_fade(&p->pair, now - other));
}

/* `squashed` is the tanh of the reward. */
NT_SHARED void nt_stdp_reinforce(const nt_lif_plasticity *p, nt_stdp_synapse s, int64_t now,
                                 double squashed) {
    double gain = *s.gain;
    nt_stdp_touch(p, s, now, 0);
    gain = gain + p->learning_rate * squashed * *s.trace - p->restoring * (gain - 1);
    *s.gain = (float)nt_lif_clamp(gain, p->min_gain, p->max_gain);
}

#endif
