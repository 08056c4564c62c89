/* Keeps the outputs that wait for their labels, and scores them into the frame. */
#include "graphs/plan/scoring.h"

void nt_scoring_declare(nt_scoring *scoring, nt_node *node) {
    nt_plan *plan = node->plan;
    nt_loss_slot *loss_slot = nt_pool_take(&plan->pool, 1, sizeof *loss_slot);
    node->arena.exhausted |= !loss_slot;
    if (!loss_slot)
        return;
    *loss_slot = (nt_loss_slot){
        .name = node->name,
        .beat = node->beat,
        .offset = nt_plan_frame_space(plan, plan->model->batch * sizeof(nt_loss_sum))};
    NT_APPEND_LAST(plan->loss_slots, plan->last_of.loss_slot, next, loss_slot);
    scoring->loss_slot = loss_slot;
    if (scoring->horizon)
        scoring->sent = nt_node_past(node, "sent", scoring->output, scoring->horizon);
}

const nt_tally *nt_tally_declare(nt_node *node, nt_tally_kind kind, size_t words) {
    nt_plan *plan = node->plan;
    nt_tally *tally = nt_pool_take(&plan->pool, 1, sizeof *tally);
    node->arena.exhausted |= !tally;
    if (!tally)
        return NULL;
    *tally = (nt_tally){.node = node,
                        .kind = kind,
                        .words = (uint32_t)words,
                        .offset = nt_plan_frame_space(plan, words * sizeof(uint32_t))};
    NT_APPEND_LAST(plan->tallies, plan->last_of.tally, next, tally);
    ++plan->tally_count;
    return tally;
}

uint32_t *nt_emit_tally(const nt_emitter *emitter, const nt_tally *tally) {
    return tally ? (uint32_t *)(emitter->frame.outputs + tally->offset) : NULL;
}

void nt_emit_count(nt_emitter *emitter, const nt_tally *tally, const nt_signal *signal,
                   nt_count_arguments a) {
    if (!tally)
        return;
    a.size = emitter->plan->model->batch * signal->size;
    a.clock = nt_emit_clock(emitter);
    a.values = nt_emit_address(emitter, signal);
    a.tally = nt_emit_tally(emitter, tally);
    nt_emit(emitter, &nt_count_kernel, &a);
}

nt_ring nt_emit_ring(const nt_emitter *emitter, const nt_past *past, const nt_signal *signal) {
    return past ? past->ring : (nt_ring){nt_emit_address(emitter, signal), 1, 0};
}

void nt_scoring_emit(const nt_scoring *scoring, nt_emitter *emitter) {
    if (!scoring->loss_slot)
        return;
    nt_score_arguments a = {
        .function = scoring->function,
        .streams = emitter->plan->model->batch,
        .horizon = scoring->horizon,
        .clock = nt_emit_clock(emitter),
        .sent = nt_emit_ring(emitter, scoring->sent, scoring->output),
        .labels = nt_emit_address(emitter, scoring->labels),
        .scores = (nt_loss_sum *)(emitter->frame.outputs + scoring->loss_slot->offset)};
    nt_emit(emitter, &nt_score_kernel, &a);
}
