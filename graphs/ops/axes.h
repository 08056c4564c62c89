/* For ops that read a flat source as a matrix. */
#ifndef NT_GRAPHS_OPS_AXES_H
#define NT_GRAPHS_OPS_AXES_H

#include "graphs/plan/declare.h"

/* The fields of the key `positions`, in a layer whose record is `config`. */
#define NT_POSITIONS_KEY(config)                                                                   \
    NT_KEY(config, positions, NT_KEY_INTEGER),                                                     \
        .default_text = "1", .min = 1, .max = NT_MAX_CHANNELS,                                     \
        .help =                                                                                    \
            "Splits the source into so many equal parts, and applies the same weights to each."

/* The n of `x` as [outer, n], or 0 with a failure. `key` is the name of `outer`. */
uint32_t nt_inner_size(const nt_signal *x, const char *key, const nt_value *outer,
                       nt_failure *failure);

/* Adds the number of positions to the node's summary, if there are several. */
void nt_summarise_positions(nt_node *node, uint32_t positions);

#endif
