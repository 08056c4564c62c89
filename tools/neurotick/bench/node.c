/* Runs a small model up to its first update, and then replays only the timed node's steps of that
 * update, on the data that it left. */
#include "tools/neurotick/bench/node.h"

#include "graphs/learning/backward.h"
#include "runtime/engine/engine.h"
#include "tools/neurotick/bench/model.h"
#include "tools/neurotick/bench/timing.h"
#include "tools/neurotick/console.h"

#define STEPS 64
#define TICKS 192

/* `before` is trained, so that the timed node has to pass a gradient on. */
#define MODEL                                                                                      \
    "version: 1\nperiod: 1ms\ninputs: {x: %u, dy: %u}\nnodes:\n  before: {op: rms_norm, from: "    \
    "x}\n  timed: {%s, from: before}\nlearn: {output: timed, target: dy, window: %dms, replay: "   \
    "{length: %dms, windows: %u}, every: %dms}\n"

static bool run_to_update(nt_engine *engine, input_log *inputs, nt_failure *failure) {
    nt_status status = NT_OK;
    for (unsigned tick = 0; status == NT_OK && tick < TICKS; ++tick) {
        input_log_feed(inputs, engine, tick);
        status = nt_step(engine);
    }
    return passed(engine, status, failure);
}

static bool time_node(nt_engine *engine, unsigned repeats, double *median_us, nt_failure *failure) {
    const nt_node *node =
        nt_node_replaying_copy(nt_plan_find_signal(&engine->instance->plan, "timed")->node);
    nt_steps steps = {0};
    nt_arena tables = {0};
    nt_emitter emitter = {.plan = &engine->instance->plan, .steps = &steps, .tables = &tables};
    for (unsigned i = 0; i < repeats; ++i) {
        nt_emit_node(&emitter, node, NT_PHASE_ACT);
        nt_backward_emit_node(&emitter, node);
    }
    const bool timed = bench_time_steps(engine, &steps, &tables, median_us, failure);
    *median_us /= repeats;
    return timed;
}

static void print_result(const request *r, const node_case *c, const nt_engine *engine, double us) {
    const nt_engine_info *info = nt_describe(engine);
    if (!r->ticking.json) {
        printf("%s, %u windows of %d, %u wide, on %s (%s)\ngradients agree; forward and backward: "
               "%.1f us\n\n",
               c->keys, c->windows, STEPS, c->width, info->backend, info->device, us);
        return;
    }
    bench_print_json_head(r, engine);
    print_text_json(stdout, "node", c->keys);
    printf(", \"windows\": %u, \"steps\": %d, \"width\": %u, \"forward_backward_us\": %.3f}\n",
           c->windows, STEPS, c->width, us);
}

static int check_and_time(const request *r, const node_case *c, nt_engine *engine,
                          const char *text) {
    nt_engine *twin = bench_open_twin(r, engine, text);
    if (!twin)
        return EXIT_FAILED;
    nt_failure failure;
    input_log inputs = {0};
    double us = 0;
    bool good = bench_make_waves(&inputs, engine, TICKS, &failure) &&
                run_to_update(engine, &inputs, &failure) &&
                run_to_update(twin, &inputs, &failure) &&
                bench_verify_gradients(engine, twin, &failure);
    nt_close(twin);
    input_log_release(&inputs);
    nt_realtime realtime = {0};
    good = good && bench_enter(&realtime, r, engine, &failure) &&
           time_node(engine, c->repeats, &us, &failure);
    nt_realtime_leave(&realtime);
    if (!good)
        return report_failure(failure.message);
    print_result(r, c, engine, us);
    return EXIT_DONE;
}

int bench_node(const request *r, const node_case *c) {
    char text[512];
    snprintf(text, sizeof text, MODEL, c->width, c->width, c->keys, STEPS, TICKS - STEPS,
             c->windows, TICKS);
    nt_options options = request_engine_options(r);
    nt_engine *engine = open_model(r, text, &options);
    int status = engine ? check_and_time(r, c, engine, text) : EXIT_FAILED;
    nt_close(engine);
    return status;
}
