/* Which labels a signal is trained to match, as the model's keys say it. It needs no plan. */
#ifndef NT_GRAPHS_PLAN_LABELS_H
#define NT_GRAPHS_PLAN_LABELS_H

#include "graphs/model/model.h"

typedef struct nt_labels {
    const char *labels; /* their source, or NULL if it has none */
    /* With several, the signal has its answers for one horizon after another. */
    const nt_value *horizons; /* in runs of the node; or NULL */
    size_t horizon_count;
    uint64_t every; /* the ticks of a run */
} nt_labels;

nt_labels nt_model_labels(const nt_model *model, const char *source);

/* In ticks. */
static inline uint64_t nt_labels_horizon(const nt_labels *labels, size_t index) {
    return labels->horizons ? (uint64_t)labels->horizons[index].integer * labels->every : 0;
}

#endif
