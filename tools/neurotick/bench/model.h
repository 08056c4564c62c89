/* Checks one model against its scalar twin, and then times it. */
#ifndef NT_TOOLS_NEUROTICK_BENCH_MODEL_H
#define NT_TOOLS_NEUROTICK_BENCH_MODEL_H

#include "tools/neurotick/command.h"
#include "tools/neurotick/log/input_log.h"

/* Fewer for a model that learns by gradients, whose updates are slow on the scalar twin. */
unsigned bench_checked_ticks(const nt_engine *engine);

bool bench_has_planner(const nt_engine *engine);

/* Runs the engines from their reset, singly and then in an open loop, and fails at the first
 * difference. A fit to few samples can magnify rounding. So `nudged`, unless it is NULL, is a
 * second twin whose inputs are off in their last bit, which shows how far that goes. */
bool bench_verify(nt_engine *engine, nt_engine *twin, nt_engine *nudged, input_log *inputs,
                  nt_failure *failure);

/* The same model on a CPU: in scalar code, unless `engine` is on a GPU, whose work would take that
 * minutes. Reports a failure itself. */
nt_engine *bench_open_twin(const request *r, const nt_engine *engine, const char *text);

/* Compares the gradients of their latest updates. */
bool bench_verify_gradients(nt_engine *engine, nt_engine *twin, nt_failure *failure);

/* Inputs for when there is no log. In the first, each input's channels hold a ramp from 0 to 0.2
 * that repeats every 16. In the second, each channel is a sine of its own. A list is full of random
 * indices. */
bool bench_make_ramp(input_log *inputs, const nt_engine *engine, nt_failure *failure);
bool bench_make_waves(input_log *inputs, const nt_engine *engine, size_t ticks,
                      nt_failure *failure);

/* The model is `text`, or without it the request's file. Returns the exit status. */
int bench_model(const request *r, const char *text);

#endif
