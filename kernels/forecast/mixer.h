/* Weighs a stage's experts for one target, by how their errors have gone together. */
#ifndef NT_KERNELS_FORECAST_MIXER_H
#define NT_KERNELS_FORECAST_MIXER_H

#include "kernels/forecast/layout.h"

NT_BEGIN_C

/* Counts each expert's own error this much more, which spreads the weight over like ones. */
#define NT_MIXER_RIDGE 0.05

/* Returns the mix, and adds to `doubt` the experts' weighted variance about it. */
NT_SHARED double nt_mixer_answer(const nt_mixer *mixer, uint32_t count, const double *experts,
                                 double *doubt) {
    double shift = 0;
    for (uint32_t i = 1; i < count; ++i)
        shift += mixer->weights[i] * (experts[i] - experts[0]);
    const double mix = experts[0] + shift;
    for (uint32_t i = 0; i < count; ++i)
        *doubt += mixer->weights[i] * (experts[i] - mix) * (experts[i] - mix);
    return mix;
}

/* Moves the best amount from the used expert that does the most harm to the one that helps most. */
NT_SHARED void nt_mixer_step(nt_mixer *mixer, uint32_t count) {
    uint32_t from = 0;
    uint32_t to = 0;
    double highest = -HUGE_VAL;
    double lowest = HUGE_VAL;
    for (uint32_t i = 0; i < count; ++i) {
        double slope = NT_MIXER_RIDGE * mixer->products[i][i] * mixer->weights[i];
        for (uint32_t k = 0; k < count; ++k)
            slope += mixer->products[i][k] * mixer->weights[k];
        if (mixer->weights[i] > 0 && slope > highest) {
            highest = slope;
            from = i;
        }
        if (slope < lowest) {
            lowest = slope;
            to = i;
        }
    }
    const double curve =
        (1 + NT_MIXER_RIDGE) * (mixer->products[from][from] + mixer->products[to][to]) -
        2 * mixer->products[from][to];
    if (from == to || !(curve > 0))
        return;
    const double moved = nt_lesser((highest - lowest) / curve, mixer->weights[from]);
    mixer->weights[from] -= moved;
    mixer->weights[to] += moved;
}

NT_SHARED void nt_mixer_learn(nt_mixer *mixer, uint32_t count, const double *experts, double label,
                              double trust, double rate) {
    double errors[NT_FORECAST_EXPERTS];
    for (uint32_t i = 0; i < NT_FORECAST_EXPERTS; ++i)
        errors[i] = i < count ? label - experts[i] : 0;
    for (uint32_t i = 0; i < count; ++i) {
        for (uint32_t k = 0; k < NT_FORECAST_EXPERTS; ++k)
            mixer->products[i][k] += rate * (trust * errors[i] * errors[k] - mixer->products[i][k]);
    }
    nt_mixer_step(mixer, count);
}

NT_END_C

#endif
