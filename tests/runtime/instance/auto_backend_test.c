/* `auto` beside a GPU that fails at each point of a build in turn. A CPU back end plays that GPU.
 */
#include "graphs/backends/backend.h"
#include "tests/support/editing.h"

#define MODEL                                                                                      \
    "version: 1\nperiod: 10us\ninputs: {x: 4, label: {size: 2, kind: target}}\nnodes:\n"           \
    "  net: {op: lif, generate: {neurons: 60000, degree: 2, groups: {in: 4}}, baseline_max: "      \
    "0.1,\n"                                                                                       \
    "        drive: {from: x, group: in}, rates: {neurons: in}}\n"                                 \
    "  head: {op: dense, from: net.neuron_rates, units: 2}\noutputs: {y: head}\n"                  \
    "learn: {output: head, target: label}\n"

static int calls_left;
static const nt_backend_calls *cpu_calls;
static nt_backend_calls failing_calls;

static bool survives(nt_failure_kind kind, nt_failure *failure) {
    return calls_left-- != 0 || nt_fail(failure, kind, "the GPU gave out");
}

static bool place(nt_backend *backend, nt_arena *arena, nt_failure *failure) {
    return survives(NT_FAILED_MEMORY, failure) && cpu_calls->place(backend, arena, failure);
}

static bool compile(nt_backend *backend, const nt_plan *plan, nt_failure *failure) {
    return survives(NT_FAILED_DEVICE, failure) && cpu_calls->compile(backend, plan, failure);
}

static bool act(nt_backend *backend, unsigned slot, nt_failure *failure) {
    return survives(NT_FAILED_DEVICE, failure) && cpu_calls->act(backend, slot, failure);
}

/* NOLINTBEGIN(bugprone-reserved-identifier) */
nt_backend *__wrap_nt_cuda_backend_open(const nt_cuda_settings *settings, nt_failure *failure);
nt_backend *__wrap_nt_cuda_backend_open(const nt_cuda_settings *settings, nt_failure *failure) {
    (void)settings;
    nt_backend *backend = survives(NT_FAILED_DEVICE, failure)
                              ? nt_cpu_backend_open(nt_simd_best(), NULL, NULL, failure)
                              : NULL;
    if (!backend)
        return NULL;
    cpu_calls = backend->calls;
    failing_calls = *cpu_calls;
    failing_calls.place = place;
    failing_calls.compile = compile;
    failing_calls.act = act;
    backend->calls = &failing_calls;
    return backend;
}
/* NOLINTEND(bugprone-reserved-identifier) */

TEST(auto_takes_the_cpu_and_says_why) {
    nt_engine *engine = open_text(MODEL, &scalar_twin);
    run_on_noise(engine, 5);
    const uint32_t expected = tensor_crc(engine, "net.v");
    nt_close(engine);
    unsigned point = 0;
    for (;; ++point) {
        calls_left = (int)point;
        engine = open_text(MODEL, &(nt_options){sizeof(nt_options), .threads = 1 + point % 2});
        if (calls_left >= 0)
            break;
        assert_string_equal(nt_describe(engine)->backend, "cpu");
        assert_contains(nt_describe(engine)->reason, "the GPU gave out");
        assert_contains(nt_describe(engine)->device, point % 2 ? "2 threads" : "1 thread");
        run_on_noise(engine, 5);
        assert_int_equal(tensor_crc(engine, "net.v"), expected);
        assert_string_equal(loss_of(engine, 0).name, "learn");
        reload(engine, edited(MODEL, "units: 2", "units: 2, activation: tanh"));
        assert_string_equal(nt_describe(engine)->backend, "cpu");
        nt_close(engine);
    }
    assert_string_equal(nt_describe(engine)->backend, "cuda");
    assert_true(point > 5);
    nt_close(engine);
}

TEST(a_gpu_that_was_asked_for_is_not_replaced) {
    calls_left = 2;
    assert_refused(MODEL, &(nt_options){sizeof(nt_options), .backend = "cuda"}, NT_ERROR_MEMORY,
                   "the GPU gave out");
}

TEST_MAIN(cmocka_unit_test(auto_takes_the_cpu_and_says_why),
          cmocka_unit_test(a_gpu_that_was_asked_for_is_not_replaced))
