/* The public calls that bear on learning: the switch, resetting a stream, and skipped periods. */
#include "graphs/plan/op.h"
#include "runtime/engine/withhold.h"

void nt_set_learning(nt_engine *engine, bool on) {
    nt_io_clock(&engine->io)->learning = on;
}

nt_status nt_reset_stream(nt_engine *engine, size_t stream) {
    const nt_plan *plan = &engine->instance->plan;
    if (!nt_engine_has_stream(engine, stream))
        return nt_engine_status(engine, false);
    for (const nt_node *node = plan->nodes; node < plan->nodes + plan->node_count; ++node) {
        if (!(node->op->can & NT_OP_RESETS_BY_CLOCK))
            return nt_engine_status(
                engine, nt_engine_refuse(engine, "node '%s' (op: %s) can only be reset by nt_reset",
                                         node->name, node->op->name));
    }
    nt_clock_streams(nt_io_clock(&engine->io))[stream].age = 0;
    return NT_OK;
}

void nt_skip_periods(nt_engine *engine, uint64_t count) {
    nt_counter_add(&engine->statistics.skipped_periods, count);
    if (count)
        nt_engine_note_skip(engine, count);
}
