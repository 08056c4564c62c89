/* Tells the host the loss of an output, as it was before anything was learned from its label, and
 * how many samples a node has clipped or set aside. */
#ifndef NT_GRAPHS_PLAN_SCORING_H
#define NT_GRAPHS_PLAN_SCORING_H

#include "graphs/plan/declare.h"
#include "kernels/glue/count.h"
#include "kernels/loss/loss.h"

typedef struct nt_scoring {
    nt_loss_function function;
    uint32_t horizon;
    const nt_signal *output;
    const nt_signal *labels;
    /* Set by nt_scoring_declare. Without a slot, nothing is emitted. */
    const nt_past *sent;
    const nt_loss_slot *loss_slot;
} nt_scoring;

/* The loss goes by the node's name. Running out of memory exhausts the node's arena. */
void nt_scoring_declare(nt_scoring *scoring, nt_node *node);

/* Belongs in the settle phase. */
void nt_scoring_emit(const nt_scoring *scoring, nt_emitter *emitter);

/* Each settle must write all its words. NULL, and an exhausted arena, when out of memory. */
const nt_tally *nt_tally_declare(nt_node *node, nt_tally_kind kind, size_t words);

/* NULL for a NULL tally. */
uint32_t *nt_emit_tally(const nt_emitter *emitter, const nt_tally *tally);

/* Counts over every stream of a signal, by the rule, limit and first tick in `a`, into a tally of
 * nt_count_parts words. It emits nothing for a NULL tally. */
void nt_emit_count(nt_emitter *emitter, const nt_tally *tally, const nt_signal *signal,
                   nt_count_arguments a);

/* A signal's past, or with none its present as a ring in which to look back 0 ticks. */
nt_ring nt_emit_ring(const nt_emitter *emitter, const nt_past *past, const nt_signal *signal);

#endif
