/* Compares an engine with its scalar twin, tick by tick: spikes exactly, outputs within rounding.
 */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/support/portable.h"
#include "runtime/engine/spike_view.h"
#include "tools/neurotick/bench/model.h"

#define TOLERANCE 1e-4

typedef struct comparison {
    nt_engine *twin;
    input_log *inputs;
    nt_failure *failure;
    bool agree;
} comparison;

unsigned bench_checked_ticks(const nt_engine *engine) {
    const nt_node_info *last = nt_node_at(engine, nt_describe(engine)->node_count - 1);
    return strcmp(last->op, "learn") == 0 ? 64 : 256;
}

/* `least` is the size below which the tolerance stops shrinking. */
static bool floats_agree(const float *ours, const float *twins, size_t count, double least) {
    double error = 0;
    double size = 0;
    for (size_t i = 0; i < count; ++i) {
        error += pow((double)ours[i] - twins[i], 2);
        size += pow(twins[i], 2);
    }
    return sqrt(error) <= TOLERANCE * (least + sqrt(size));
}

static bool spikes_agree(const nt_port_info *info, const uint32_t *ours, const uint32_t *twins) {
    bool agree = memcmp(ours, twins, nt_divide_up(info->size, 32) * sizeof *ours) == 0;
    NT_FOR_EACH_SPIKE(neuron, info, ours) {
        agree &=
            nt_spike_view_steps(info, ours, neuron) == nt_spike_view_steps(info, twins, neuron);
    }
    return agree;
}

static bool feed(nt_engine *engine, uint64_t tick, void *user) {
    input_log *inputs = ((comparison *)user)->inputs;
    input_log_feed(inputs, engine, tick % input_log_end(inputs));
    return true;
}

static bool compare(nt_engine *engine, uint64_t tick, void *user) {
    comparison *c = user;
    feed(c->twin, tick, c);
    nt_step(c->twin);
    const nt_port_info *info = NULL;
    for (nt_port port = 0; c->agree && (info = nt_port_at(engine, port)); ++port) {
        if (info->kind == NT_PORT_SPIKES)
            c->agree = spikes_agree(info, nt_view(engine, port), nt_view(c->twin, port));
        else if (info->kind == NT_PORT_OUTPUT)
            c->agree = floats_agree(nt_view(engine, port), nt_view(c->twin, port), info->size, 1) &&
                       !(nt_tick_flags(engine) & NT_OUTPUT_REPLACED);
        if (!c->agree)
            nt_failure_set(c->failure, NT_FAILED_DEVICE, NULL,
                           "'%s' is not finite, or differs from the scalar twin's, at tick %" PRIu64
                           ", so nothing was timed",
                           info->name, tick);
    }
    return c->agree;
}

static nt_status step_singly(nt_engine *engine, comparison *c) {
    nt_status status = NT_OK;
    for (uint64_t tick = 0; c->agree && tick < bench_checked_ticks(engine); ++tick) {
        feed(engine, tick, c);
        status = nt_step(engine);
        if (status != NT_OK)
            break;
        compare(engine, tick, c);
    }
    return status;
}

bool bench_verify(nt_engine *engine, nt_engine *twin, input_log *inputs, bool open_loop,
                  nt_failure *failure) {
    comparison c = {twin, inputs, failure, true};
    nt_run_options options = {.size = sizeof options,
                              .ticks = bench_checked_ticks(engine),
                              .before = feed,
                              .after = compare,
                              .user = &c,
                              .pace = NT_PACE_OPEN_LOOP};
    if (nt_reset(twin, NT_RESET_ALL) != NT_OK)
        return nt_fail(failure, NT_FAILED_DEVICE, "%s", nt_last_error(twin));
    if (nt_reset(engine, NT_RESET_ALL) != NT_OK ||
        (open_loop ? nt_run(engine, &options) : step_singly(engine, &c)) != NT_OK)
        return nt_fail(failure, NT_FAILED_DEVICE, "%s", nt_last_error(engine));
    return c.agree;
}

nt_engine *bench_open_twin(const request *r, const nt_engine *engine, const char *text) {
    nt_options plain = request_engine_options(r);
    plain.backend = "cpu";
    plain.simd = strcmp(nt_describe(engine)->backend, "cuda") == 0 ? NULL : "scalar";
    return open_model(r, text, &plain);
}

static bool tensors_agree(nt_engine *engine, nt_engine *twin, const nt_tensor_info *info,
                          nt_failure *failure) {
    float *ours = calloc(2, info->bytes);
    if (!ours)
        return nt_fail_memory(failure);
    bool read = nt_tensor_read(engine, info->name, ours, info->bytes) == NT_OK &&
                nt_tensor_read(twin, info->name, ours + info->count, info->bytes) == NT_OK;
    bool agree = read && floats_agree(ours, ours + info->count, info->count, 0);
    free(ours);
    if (!read)
        return nt_fail(failure, NT_FAILED_DEVICE, "%s", nt_last_error(engine));
    return agree || nt_fail(failure, NT_FAILED_DEVICE,
                            "'%s' differs from the twin's, so nothing was timed", info->name);
}

bool bench_verify_gradients(nt_engine *engine, nt_engine *twin, nt_failure *failure) {
    const nt_tensor_info *info = NULL;
    for (size_t i = 0; (info = nt_tensor_at(engine, i)); ++i) {
        if (strcmp(strrchr(info->name, '.'), ".gradient") == 0 &&
            !tensors_agree(engine, twin, info, failure))
            return false;
    }
    return true;
}
