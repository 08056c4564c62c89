/* The topic `health`: what the guards have done at each port, and what has kept the model from
 * learning. The ticks copy the counts, and the publisher turns them into JSON. */
#ifndef NT_RUNTIME_STREAM_HEALTH_H
#define NT_RUNTIME_STREAM_HEALTH_H

#include "runtime/ports/io.h"

typedef struct nt_health nt_health;

size_t nt_health_bytes(const nt_model *model);

/* For the ticking thread. `clock` is that of the latest act. */
void nt_health_take(nt_health *health, const nt_io *io, const nt_clock *clock);

/* For the caller to free; NULL when out of memory. */
char *nt_health_describe(const nt_health *health, const nt_model *model);

#endif
