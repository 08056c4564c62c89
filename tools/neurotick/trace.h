/* Replays a model's `trace`. docs/python.md has the format. */
#ifndef NT_TOOLS_NEUROTICK_TRACE_H
#define NT_TOOLS_NEUROTICK_TRACE_H

#include "tools/neurotick/command.h"

typedef struct trace_result {
    size_t ticks; /* 0 if the model has none */
    double error; /* the greatest of any output, over its norm */
} trace_result;

/* For an engine that has not ticked. It leaves learning off. */
bool trace_replay(nt_engine *engine, trace_result *result, nt_failure *failure);

#endif
