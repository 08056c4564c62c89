/* Splits a source's channels into two axes. */
#include "graphs/ops/axes.h"

uint32_t nt_inner_size(const nt_signal *x, const char *key, const nt_value *outer,
                       nt_failure *failure) {
    const uint32_t parts = (uint32_t)outer->integer;
    if (x->size % parts == 0)
        return x->size / parts;
    (void)nt_fail_model(failure, &outer->place,
                        "'%s' (%u) must divide the size of '%s', which is %u", key, parts, x->name,
                        x->size);
    return 0;
}

void nt_summarise_positions(nt_node *node, uint32_t positions) {
    if (positions > 1 && node->traits.summary)
        nt_node_summarise(node, "%s, at %u positions", node->traits.summary, positions);
}
