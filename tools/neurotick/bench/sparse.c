/* The sparse network's case. A CPU has one stream at its cadence, and a GPU batches as fast as they
 * go. */
#include "tools/neurotick/bench/sparse.h"

#include <string.h>

#include "kernels/support/processor.h"
#include "kernels/support/random.h"
#include "runtime/engine/engine.h"
#include "tools/neurotick/bench/model.h"
#include "tools/neurotick/bench/timing.h"

#define PLACES 32
#define FACTORS 768
#define BUCKETS 32
#define VARIANTS 8
#define MAX_TICKS 4000

#define MODEL                                                                                      \
    "version: 1\nperiod: 1ms\nbatch: %u\n"                                                         \
    "inputs: {ours: &view {size: 32, indices: 24576}, theirs: *view, pick: 1, label: 1}\nnodes:\n" \
    "  wide: {op: sparse, from: [ours, theirs], units: 1024, activation: pairwise, factors: 768, " \
    "quantize: 127}\n"                                                                             \
    "  first: {op: dense, from: wide, units: 16, activation: crelu, variants: 8, variant: pick, "  \
    "quantize: 64}\n"                                                                              \
    "  second: {op: dense, from: first, units: 32, activation: crelu, variants: 8, variant: "      \
    "pick, quantize: 64}\n"                                                                        \
    "  last: {op: dense, from: second, units: 1, variants: 8, variant: pick, quantize: 64}\n"      \
    "outputs: {y: last}\n"                                                                         \
    "learn: {output: last, target: label, loss: sigmoid_mse, reduction: sum, clamp: 1.98, "        \
    "weight_decay: 0.01}\n"

typedef struct timing {
    unsigned batch;
    input_log inputs;
    double device_us; /* on a GPU: a whole step's kernels, with their copies across the bus */
    int64_t write[MAX_TICKS]; /* of the inputs; the others start after it */
    int64_t act[MAX_TICKS];
    int64_t whole[MAX_TICKS];
} timing;

/* A list has one feature from each 24 of a random bucket. */
static void draw_inputs(timing *t, uint64_t seed) {
    float *values = t->inputs.values;
    for (size_t list = 0; list < (size_t)2 * t->batch; ++list) {
        const uint64_t bucket = nt_random_next(&seed) % BUCKETS * FACTORS;
        for (uint64_t first = 0; first < FACTORS; first += FACTORS / PLACES)
            *values++ = (float)(bucket + first + nt_random_next(&seed) % (FACTORS / PLACES));
    }
    for (size_t stream = 0; stream < t->batch; ++stream) {
        values[stream] = (float)(nt_random_next(&seed) % VARIANTS);
        values[t->batch + stream] = (float)nt_random_unit(&seed);
    }
}

static bool time_tick(timing *t, nt_engine *engine, size_t index, nt_failure *failure) {
    const int64_t before = nt_now_ns();
    input_log_feed(&t->inputs, engine, 0);
    const int64_t start = nt_now_ns();
    t->write[index] = start - before;
    bool good = (t->batch == 1 ? nt_act : nt_step)(engine) == NT_OK;
    t->act[index] = nt_now_ns() - start;
    good = good && nt_finish(engine) == NT_OK;
    t->whole[index] = nt_now_ns() - start;
    return good || nt_fail(failure, NT_FAILED_DEVICE, "%s", nt_last_error(engine));
}

static bool time_ticks(timing *t, nt_engine *engine, size_t ticks, nt_failure *failure) {
    const atomic_bool never = false;
    for (size_t tick = 0; tick < ticks; ++tick) {
        const int64_t next = nt_now_ns() + nt_describe(engine)->period_ns;
        draw_inputs(t, nt_mix(nt_tick(engine)));
        if (!time_tick(t, engine, tick, failure))
            return false;
        if (t->batch == 1)
            nt_wait_until(next, NT_SECOND_NS, &never);
    }
    return true;
}

/* It repeats the last tick. */
static bool time_device(timing *t, nt_engine *engine, nt_failure *failure) {
    const nt_plan *plan = &engine->instance->plan;
    const nt_frame frame = nt_frames_at(&engine->backend->slots, engine->progress.slot);
    nt_steps steps = {0};
    nt_arena tables = {0};
    nt_plan_emit(plan, NT_ROUTINE_ACT, frame, &steps, &tables);
    nt_plan_emit(plan, nt_usual_settle(plan), frame, &steps, &tables);
    return bench_time_steps(engine, &steps, &tables, &t->device_us, failure);
}

static void print_result(timing *t, const request *r, const nt_engine *engine, size_t ticks) {
    const double write = bench_median_us(t->write, ticks);
    const double act = bench_median_us(t->act, ticks);
    const double whole = bench_median_us(t->whole, ticks);
    const size_t p99 = ticks * 99 / 100;
    const double worst = (double)t->whole[p99] / 1000;
    const nt_engine_info *info = nt_describe(engine);
    if (!r->ticking.json) {
        printf("sparse, batch %u, on %s (%s)\ngradients agree; whole step: %.1f us, p99 %.1f",
               t->batch, info->backend, info->device, whole, worst);
        if (t->batch == 1)
            printf("; act: %.1f us", act);
        else
            printf("; on the device: %.1f us", t->device_us);
        printf("; writing the inputs first: %.1f us\n\n", write);
        return;
    }
    bench_print_json_head(r, engine);
    if (t->batch == 1)
        printf("\"act_us\": %.3f, ", act);
    else
        printf("\"device_us\": %.3f, ", t->device_us);
    printf("\"write_us\": %.3f, ", write);
    printf("\"batch\": %u, \"step_us\": %.3f, \"step_p99_us\": %.3f}\n", t->batch, whole, worst);
}

static int check_and_time(timing *t, const request *r, nt_engine *engine, const char *text) {
    nt_engine *twin = bench_open_twin(r, engine, text);
    if (!twin)
        return EXIT_FAILED;
    nt_failure failure;
    bool good = (input_log_add(&t->inputs, engine, 0) || nt_fail_memory(&failure)) &&
                time_ticks(t, twin, 1, &failure) && time_ticks(t, engine, 1, &failure) &&
                bench_verify_gradients(engine, twin, &failure);
    nt_close(twin);
    const size_t usual = t->batch == 1 ? MAX_TICKS : 101;
    const size_t ticks =
        r->ticking.ticks == NOT_GIVEN ? usual : nt_min_size((size_t)r->ticking.ticks, MAX_TICKS);
    nt_realtime realtime = {0};
    good = good && bench_enter(&realtime, r, engine, &failure) &&
           time_ticks(t, engine, ticks, &failure) &&
           (t->batch == 1 || time_device(t, engine, &failure));
    nt_realtime_leave(&realtime);
    if (!good)
        return report_failure(failure.message);
    print_result(t, r, engine, ticks);
    return EXIT_DONE;
}

static int bench_batch(const request *r, unsigned batch) {
    char text[1024];
    snprintf(text, sizeof text, MODEL, batch);
    const nt_options options = request_engine_options(r);
    nt_engine *engine = open_model(r, text, &options);
    timing t = {.batch = batch};
    const int status = engine ? check_and_time(&t, r, engine, text) : EXIT_FAILED;
    input_log_release(&t.inputs);
    nt_close(engine);
    return status;
}

int bench_sparse(const request *r) {
    const bool on_gpu = r->open.backend && strcmp(r->open.backend, "cuda") == 0;
    const int status = bench_batch(r, on_gpu ? 256 : 1);
    return status == EXIT_DONE && on_gpu ? bench_batch(r, 16384) : status;
}
