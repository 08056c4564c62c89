/* Reads a signal that has no port, where a settled tick has left it. A tap would add to every act,
 * while this costs only the ticks that are sent. */
#ifndef NT_RUNTIME_STREAM_PEEK_H
#define NT_RUNTIME_STREAM_PEEK_H

#include "graphs/plan/plan.h"

typedef struct nt_peek {
    const nt_signal *signal;
    size_t count; /* of its first values */
} nt_peek;

/* False unless the signal is of f32, and in the host's memory: on a GPU, only the frame is. */
static inline bool nt_peek_reaches(const nt_plan *plan, const nt_signal *signal) {
    if (!signal || signal->element != NT_ELEMENT_F32)
        return false;
    return !signal->node || signal->published || !plan->target.cuda;
}

/* `inputs` and `outputs` are those of the tick's frame. */
static inline const void *nt_peek_values(const nt_peek *peek, const char *inputs,
                                         const char *outputs) {
    const nt_signal *signal = peek->signal;
    if (!signal->node)
        return inputs + signal->input_offset;
    return signal->published ? outputs + signal->output_offset : signal->storage;
}

#endif
