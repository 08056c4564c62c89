/* Checks one model against its scalar twin, and then times it. */
#ifndef NT_TOOLS_NEUROTICK_BENCH_MODEL_H
#define NT_TOOLS_NEUROTICK_BENCH_MODEL_H

#include "tools/neurotick/command.h"
#include "tools/neurotick/input_log.h"

#define BENCH_CHECKED_TICKS 256

/* Runs both engines from their reset, at the given pace, and fails at the first difference. */
bool bench_verify(nt_engine *engine, nt_engine *twin, input_log *inputs, nt_pace pace,
                  nt_failure *failure);

/* The model is `text`, or without it the request's file. Returns the exit status. */
int bench_model(const request *r, const char *text);

#endif
