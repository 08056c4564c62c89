/* What a signal is taught by, as the model's keys say it. It needs no plan. */
#ifndef NT_GRAPHS_TEACHING_H
#define NT_GRAPHS_TEACHING_H

#include "graphs/model.h"

typedef struct nt_teaching {
    const char *labels; /* their source, or NULL if it has none */
    uint64_t horizon;   /* in ticks */
} nt_teaching;

nt_teaching nt_model_teaching(const nt_model *model, const char *source);

#endif
