/* Times the sparse network, which learns at every tick from features that are new each time. */
#ifndef NT_TOOLS_NEUROTICK_BENCH_SPARSE_H
#define NT_TOOLS_NEUROTICK_BENCH_SPARSE_H

#include "tools/neurotick/command.h"

/* Checks the gradients of each batch size first. Returns the exit status. */
int bench_sparse(const request *r);

#endif
