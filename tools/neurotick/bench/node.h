/* Times one node over a batch of windows: forward, and backward to its input and all its
 * parameters. */
#ifndef NT_TOOLS_NEUROTICK_BENCH_NODE_H
#define NT_TOOLS_NEUROTICK_BENCH_NODE_H

#include "tools/neurotick/command.h"

typedef struct node_case {
    const char *keys; /* but for `from` */
    unsigned width;   /* of its input and of its output */
    unsigned windows; /* of 64 ticks */
    unsigned repeats; /* within one launch */
} node_case;

/* Checks the gradients first. Returns the exit status. */
int bench_node(const request *r, const node_case *c);

#endif
