/* Fails each of the library's allocations in turn, in open, reload, save and load. The linker wraps
 * the calls, and jansson is given the same ones. */
#include <errno.h>
#include <jansson.h>

#include "tests/support/drive.h"
#include "tests/support/networks.h"

static _Thread_local long until_failure = -1; /* below 0 for never */

static bool fails(void) {
    const long left = until_failure;
    until_failure -= left >= 0;
    if (left)
        return false;
    errno = ENOMEM;
    return true;
}

/* NOLINTBEGIN(bugprone-reserved-identifier) */
void *__real_malloc(size_t size), *__wrap_malloc(size_t size);
void *__real_calloc(size_t count, size_t size), *__wrap_calloc(size_t count, size_t size);
void *__real_realloc(void *memory, size_t size), *__wrap_realloc(void *memory, size_t size);
int __real_posix_memalign(void **memory, size_t alignment, size_t size),
    __wrap_posix_memalign(void **memory, size_t alignment, size_t size);

void *__wrap_malloc(size_t size) {
    return fails() ? NULL : __real_malloc(size);
}

void *__wrap_calloc(size_t count, size_t size) {
    return fails() ? NULL : __real_calloc(count, size);
}

void *__wrap_realloc(void *memory, size_t size) {
    return fails() ? NULL : __real_realloc(memory, size);
}

int __wrap_posix_memalign(void **memory, size_t alignment, size_t size) {
    return fails() ? ENOMEM : __real_posix_memalign(memory, alignment, size);
}
/* NOLINTEND(bugprone-reserved-identifier) */

static const char *const models[] = {
    HEAD "inputs: {x: 2, seen: 2, t: 1}\noutputs: {y: f}\nlearn: {inputs: {x: seen}}\n"
         "nodes: {f: {op: forecast, from: x, target: t, horizon: [1ms, 2ms], budget: 3us}}\n",
    LEARNING_MODEL,
    SPARSE_MODEL "plugins: {label: {use: signal, size: 1, shape: sine, frequency: 9}}\nstream: "
                 "{address: 'ipc://s.pub'}\n",
    HEAD "inputs: {x: 1}\noutputs: {y: {from: cell, min: -1, max: 1}}\ntaps: a.v\nnodes:\n"
         "  a: {op: lif, edges: e.csv, neurons: n.csv, groups: {in: {class: in}, all: {union: [in, "
         "out]}, out: [2]}, noise: {kicks: 1, amount: 1},\n"
         "      drive: {from: x, group: in}, rates: {groups: all}, plasticity: {pre: in, post: "
         "out, reward: x}}\n"
         "  b: {op: lif_exp, generate: {neurons: 9, groups: {in: 2}}, activate: {group: in, from: "
         "x}, silence: {ids: 3}}\n"
         "  cell: {op: cfc_gated, from: a.rates, units: 2, backbone_units: 3, masked: true}\n",
    HEAD
    "inputs: {x: 6, t: 2}\noutputs: {y: d}\nlearn: {output: d, target: t, window: 2ms}\nnodes:\n"
    "  c: {op: conv1d, from: x, channels: 2, filters: 2, kernel: 2, activation: tanh}\n"
    "  l: {op: lstm, from: c, units: 2}\n  g: {op: gru, from: l.c, units: 2}\n"
    "  d: {op: dense, from: g, units: 1, positions: 2}\n",
    HEAD "inputs: {x: 12}\noutputs: {y: v}\nnodes:\n"
         "  c: {op: conv2d, from: x, channels: 2, height: 2, filters: 1, kernel: 3, padding: 1}\n"
         "  s: {op: spiking_layer, from: c, size: 6, model: cuba_lif}\n"
         "  v: {op: voltage_layer, from: s}\n",
    HEAD "nodes:\n  a: {op: lif, edges: typed.csv, neurons: [n.csv, more.csv], unlisted: add,\n"
         "      groups: {g: {class: [in, on], nt: {prefix: G}}, h: {class: [out, in]}}}\n"
         "  b: {op: lif_exp, edges: matrix.csv, activate: {ids: 1, rate: 1e5}}\n",
    HEAD "inputs: {x: 2, label: {size: 2, kind: target}}\noutputs: {y: y}\nnodes:\n"
         "  k: {op: constant, size: 2, values: 1}\n"
         "  s: {op: scale, from: x, centre: 1, spread: 2}\n"
         "  g: {op: gather, from: [s, k], channels: [3, 0, 1, 2]}\n"
         "  r: {op: reduce, from: g, function: sum, positions: 2}\n"
         "  y: {op: combine, from: [r, k], function: mul}\n"
         "learn: {output: y, target: label, window: 2ms}\n",
};

/* Ends a try. Returns whether an allocation failed in it. LeakSanitizer looks for leaks at exit. */
static bool was_starved(nt_status status, const char *message) {
    const bool starved = until_failure < 0;
    until_failure = -1;
    if (status != NT_OK && (!starved || !strstr(message, "memory")))
        fail_msg("the error is: %s", message);
    return starved;
}

static nt_engine *open_ticked(const char *model) {
    nt_engine *engine = open_text(model, way_at(0));
    step(engine, 6);
    return engine;
}

TEST(opening) {
    json_set_alloc_funcs(__wrap_malloc, free);
    write_file("e.csv", "pre,post,weight\n1,2,3\n");
    write_file("typed.csv", "pre,post,type\n02,1,gap\n1,3,chemical\n3,2,other\n");
    write_file("more.csv", ",nt\n2,\"ACh, DA\"\n1,GABA\n");
    write_file("matrix.csv", ",1,2\n2,1,0\n1,0,2\n");
    write_file("n.csv", "id,class,x,y\n1,in,0,0\n2,out,1,1\n");
    for (size_t i = 0; i < NT_COUNT(models); ++i) {
        nt_engine *whole = open_ticked(models[i]);
        const uint32_t expected = frame_crc(whole) ^ parameter_crc(whole);
        nt_close(whole);
        write_file("m.yaml", models[i]);
        long tries = 0;
        for (bool starved = true; starved; ++tries) {
            nt_error error;
            until_failure = tries;
            nt_engine *engine = nt_open("m.yaml", way_at(0), &error);
            starved = was_starved(error.status, error.message);
            if (engine) {
                step(engine, 6);
                assert_int_equal(frame_crc(engine) ^ parameter_crc(engine), expected);
            }
            nt_close(engine);
        }
        assert_true(tries > 200);
    }
}

TEST(an_onnx_file) {
    if (!*ONNX_FILES)
        skip();
    nt_engine *engine = NULL;
    long tries = 0;
    for (bool starved = true; starved; ++tries) {
        nt_error error;
        nt_close(engine);
        until_failure = tries;
        engine = nt_open(ONNX_FILES "/torch_mlp_external.onnx", way_at(0), &error);
        starved = was_starved(error.status, error.message);
    }
    assert_true(tries > 200);
    tries = 0;
    for (bool starved = true; starved; ++tries) {
        until_failure = tries;
        const nt_status status = nt_save_onnx(engine, NULL, "out.onnx");
        starved = was_starved(status, nt_last_error(engine));
    }
    assert_true(tries > 200);
    nt_engine *exported = nt_open("out.onnx", way_at(0), NULL);
    assert_non_null(exported);
    assert_int_equal(parameter_crc(exported), parameter_crc(engine));
    nt_close(exported);
    nt_close(engine);
}

typedef nt_status operation(nt_engine *engine);

/* Until it succeeds, the engine must go on like one that was left alone. */
static void starve(operation *try, long min_tries) {
    for (size_t i = 0; i < NT_COUNT(models); ++i) {
        nt_options quiet = *way_at(0);
        quiet.no_stream = true;
        nt_engine *alone = open_text(models[i], &quiet);
        nt_engine *engine = open_ticked(models[i]);
        step(alone, 6);
        check(alone, nt_save(alone, "c"));
        long refusals = 0;
        for (long tries = 0, starved = true; starved; ++tries) {
            until_failure = tries;
            const nt_status status = try(engine);
            starved = was_starved(status, nt_last_error(engine));
            if (status == NT_OK) {
                nt_close(engine);
                engine = open_ticked(models[i]);
                check(alone, nt_load(alone, "c"));
                continue;
            }
            ++refusals;
            step(engine, 1);
            step(alone, 1);
            assert_int_equal(frame_crc(engine), frame_crc(alone));
        }
        assert_true(refusals > min_tries);
        nt_close(engine);
        nt_close(alone);
    }
}

static nt_status rebuild(nt_engine *engine) {
    return nt_command_run(engine, NT_SET, "inputs.extra=3");
}

static nt_status reload(nt_engine *engine) {
    return nt_command_run(engine, NT_SET, "fade=7ms");
}

static nt_status load(nt_engine *engine) {
    return nt_load(engine, "c");
}

/* What it wrote must be whole. */
static nt_status save(nt_engine *engine) {
    const nt_status status = nt_save(engine, "saved");
    const long left = until_failure;
    until_failure = -1;
    if (status == NT_OK)
        check(engine, nt_load(engine, "saved"));
    until_failure = left;
    return status;
}

TEST(editing) {
    starve(reload, 100);
    starve(rebuild, 200);
}

TEST(saving_and_loading) {
    starve(load, 20);
    starve(save, 20);
}

TEST_MAIN(cmocka_unit_test(opening), cmocka_unit_test(an_onnx_file), cmocka_unit_test(editing),
          cmocka_unit_test(saving_and_loading))
