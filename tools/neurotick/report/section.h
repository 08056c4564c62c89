/* One subject of the report: what it takes from each tick, and what it gives the page. */
#ifndef NT_TOOLS_NEUROTICK_REPORT_SECTION_H
#define NT_TOOLS_NEUROTICK_REPORT_SECTION_H

#include <neurotick/neurotick.h>

#include "kernels/support/failure.h"
#include "kernels/support/memory.h"
#include "tools/neurotick/report/timeline.h"

/* What the sections share. */
typedef struct report_context {
    nt_engine *engine;
    timeline timeline;
    nt_pool pool; /* for all that a section keeps */
} report_context;

typedef struct report_section {
    const char *key;   /* in the page's data */
    size_t state_size; /* of `state`, which starts zeroed */
    /* Reserves its series. */
    bool (*open)(void *state, report_context *context, nt_failure *failure);
    /* On the ticking thread, after act: fills its part of the timeline's row. */
    void (*take)(void *state, report_context *context);
    json_t *(*json)(const void *state, report_context *context);
} report_section;

extern const report_section predictions_section;
extern const report_section outputs_section;
extern const report_section losses_section;
extern const report_section spikes_section;
extern const report_section health_section;

#endif
