/* Decides when nt_run warms the caches. A core that has slept may have lost the model from them. */
#ifndef NT_RUNTIME_ENGINE_WARMING_H
#define NT_RUNTIME_ENGINE_WARMING_H

#include "kernels/support/portable.h"

/* What a run knows of one build of the model. It starts as zeros. */
typedef struct nt_warming {
    int64_t cold_ns; /* about the longest that the first act after a sleep takes; 0 if unknown */
} nt_warming;

/* Takes the time of the first act after a sleep, whether that act was a tick's or only warmed. */
void nt_warming_note(nt_warming *warming, int64_t duration_ns);

/* How much earlier to wake, in order to warm. It is 0 where warming would cost too much. */
int64_t nt_warming_lead_ns(const nt_warming *warming, int64_t period_ns);

/* Whether warming that starts now can be expected to end within `left_ns`. */
bool nt_warming_fits(const nt_warming *warming, int64_t left_ns);

#endif
