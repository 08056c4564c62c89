/* op: phase. A gait's clock. */
#include "kernels/glue/phase.h"

#include "graphs/plan/declare.h"

typedef struct config {
    nt_value period, offsets, speed;
} config;

static const nt_key keys[] = {
    {NT_KEY(config, period, NT_KEY_DURATION), .flags = NT_KEY_REQUIRED | NT_KEY_LIVE, .min = 1e-6,
     .max = 1e7, .help = "The time of one cycle, or a rate such as `1.5Hz`."},
    {NT_KEY(config, offsets, NT_KEY_NUMBER), .flags = NT_KEY_LIST, .default_text = "0", .min = -1,
     .max = 1, .help = "Where each channel starts, in cycles."},
    {NT_KEY(config, speed, NT_KEY_SOURCE),
     .help = "One value, by which the rate is multiplied. At 0 the clock stands."},
};

static bool describe(nt_node *node, nt_failure *failure) {
    const config *c = node->config;
    nt_phase_arguments *a = node->data;
    if (!c->offsets.count || c->offsets.count > NT_MAX_CHANNELS)
        return nt_fail_model(failure, &c->offsets.place, "a phase has between 1 and 2^24 offsets");
    if (c->speed.given && !nt_node_data(node, &c->speed, 1, failure))
        return false;
    a->streams = node->pass->streams;
    a->size = (uint32_t)c->offsets.count;
    double *offsets = NT_ARENA_ADD(&node->arena, a->offsets, a->size);
    for (size_t i = 0; offsets && i < a->size; ++i)
        offsets[i] = c->offsets.items[i].number;
    nt_node_output(node, "y", a->size, 0);
    nt_node_output(node, "sin", a->size, 0);
    nt_node_output(node, "cos", a->size, 0);
    nt_node_declare(
        node,
        (nt_tensor_spec){"cycles", NT_ELEMENT_F64, NT_TENSOR_STATE, {a->streams}, 0, &a->cycles});
    node->cost.tick_ns = 30.0 * a->size;
    nt_node_summarise(node, "%u wide", a->size);
    return true;
}

static bool derive(const nt_node *node, const void *keys_given, nt_arena *arena,
                   nt_failure *failure) {
    (void)failure;
    const double step =
        (double)nt_node_period_ns(node) / (double)((const config *)keys_given)->period.integer;
    NT_ARENA_COPY(arena, ((nt_phase_arguments *)node->data)->step, &step, 1);
    return true;
}

static void emit(const nt_node *node, nt_emitter *emitter) {
    nt_phase_arguments a = *(const nt_phase_arguments *)node->data;
    const nt_signal *y = node->main_port;
    a.clock = nt_emit_clock(emitter);
    a.speed = node->edges ? nt_emit_address(emitter, node->edges->signal) : NULL;
    if (emitter->phase == NT_PHASE_ACT) {
        a.y = nt_emit_address(emitter, y);
        a.sines = nt_emit_address(emitter, y->next_port);
        a.cosines = nt_emit_address(emitter, y->next_port->next_port);
    }
    if (emitter->phase == NT_PHASE_ACT || emitter->phase == NT_PHASE_SETTLE)
        nt_emit(emitter, &nt_phase_kernel, &a);
}

const nt_op nt_phase_op = {
    .name = "phase",
    .help =
        "A clock that goes round. Its ports are `y`, from 0 up to 1, and the `sin` and `cos` of "
        "that much of a turn.",
    .keys = {NT_KEY_TABLE(config, keys)},
    .data_size = sizeof(nt_phase_arguments),
    .can = NT_OP_BATCHES | NT_OP_RESETS_BY_CLOCK | NT_OP_RUNS_TWICE,
    .describe = describe,
    .derive = derive,
    .emit = emit,
};
