/* Which labels a signal is trained to match, as the model's keys say it. It needs no plan. */
#ifndef NT_GRAPHS_PLAN_LABELS_H
#define NT_GRAPHS_PLAN_LABELS_H

#include "graphs/model/model.h"

typedef struct nt_labels {
    const char *labels; /* their source, or NULL if it has none */
    uint64_t horizon;   /* in ticks */
} nt_labels;

nt_labels nt_model_labels(const nt_model *model, const char *source);

#endif
