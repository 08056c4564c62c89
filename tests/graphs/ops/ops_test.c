/* Puts each row of the op table through the same checks, at several sizes and in several shapes of
 * batch and window: outputs against f64, gradients against finite differences of that, each way to
 * run against the scalar twin, and the same bits from run to run, with threads and without graphs.
 *
 * The op follows a trained layer `pre`, whose gradient shows that of the op's input. */
#include "graphs/registry/registry.h"
#include "kernels/support/memory.h"
#include "kernels/support/random.h"
#include "tests/support/harness.h"
#include "tests/support/op_table_layers.h"

#define RAW 3 /* the model's inputs */
#define DIRECTIONS 3
#define TENSORS (MAX_OP_TENSORS + 1)

static const op_row *const tables[] = {op_table, op_table_layers};

typedef struct shape {
    size_t inputs;
    size_t units;
    size_t streams;
    size_t window;
    size_t ticks;
    bool forks; /* `pre` also goes straight to the output, so the op adds to its gradient */
} shape;

typedef struct trial {
    const op_row *row;
    shape shape;
    nt_pool pool;
    size_t width; /* of the output */
    const char *model;
    size_t tensor_count; /* the row's, and then `pre.weight` */
    const char *names[TENSORS];
    size_t counts[TENSORS];
    double *values[TENSORS];
    float *x, *dt, *dy, *picks, *lists; /* each [ticks, streams, ...] */
    double *y;
    double slopes[TENSORS][DIRECTIONS];
    bool warms; /* the caches before each tick, which must change nothing */
} trial;

typedef struct result {
    float *y;
    float *gradients[TENSORS]; /* NULL for what is not trained */
    uint32_t crc;
} result;

static void *take(trial *t, size_t count, size_t size) {
    void *memory = nt_pool_take(&t->pool, count, size);
    assert_non_null(memory);
    return memory;
}

static float *random_floats(trial *t, size_t count, double low, double high, uint64_t seed) {
    float *values = take(t, count, sizeof *values);
    for (size_t i = 0; i < count; ++i)
        values[i] = (float)(low + (high - low) * nt_random_unit(&seed));
    return values;
}

static double direction(size_t which, size_t i) {
    return nt_mix(which << 32 | i) & 1 ? 1 : -1;
}

static void write_model(trial *t, size_t width) {
    const shape s = t->shape;
    const char *nodes = t->row->nodes;
    for (const char *at = NULL; (at = strstr(nodes, "UNITS"));)
        nodes = text_of("%.*s%zu%s", (int)(at - nodes), nodes, s.units, at + strlen("UNITS"));
    for (const char *at = NULL; (at = strstr(nodes, "TWICE"));)
        nodes = text_of("%.*s%zu%s", (int)(at - nodes), nodes, 2 * s.units, at + strlen("TWICE"));
    const char *last = s.forks ? "both" : "it";
    t->model = text_of(
        HEAD "batch: %zu\ninputs: {x: %d, dt: 1, dy: %zu, unlabelled: {size: %zu, kind: target},\n"
             " pick: 1, left: &list {size: %d, indices: %d}, right: *list}\n"
             "nodes: {pre: {op: dense, from: x, units: %zu, bias: false}, %s, both: {op: concat, "
             "from: [it, pre]}}\noutputs: {y: %s}\n",
        s.streams, RAW, width ? width : 1, s.units, OP_PLACES, OP_FEATURES, s.inputs, nodes, last);
    if (width)
        t->model = text_of("%slearn: {output: %s, gradient: dy, window: %zums, burn_in: 0ms, "
                           "every: %zums, optimizer: sgd, learning_rate: 0}",
                           t->model, last, s.window, s.ticks);
}

/* Variant 2 is never picked. Lists have repeats, gaps and indices past the end, and some are empty.
 */
static void choose_indices(trial *t, size_t rows) {
    t->picks = take(t, rows, sizeof *t->picks);
    t->lists = take(t, rows * 2 * OP_PLACES, sizeof *t->lists);
    for (size_t row = 0; row < rows; ++row)
        t->picks[row] = (float[]){1, 3, 0, 1, 4, 0, 3}[row % 7];
    for (size_t i = 0; i < rows * 2 * OP_PLACES; ++i)
        t->lists[i] = i / OP_PLACES % 7 == 4 ? -1 : (float)(nt_mix(i) % (OP_FEATURES + 3)) - 1;
}

static void put_lists(trial *t, nt_engine *engine, size_t tick) {
    const size_t streams = t->shape.streams;
    float *values = take(t, streams * OP_PLACES, sizeof *values);
    for (size_t view = 0; view < 2; ++view) {
        for (size_t stream = 0; stream < streams; ++stream)
            memcpy(values + stream * OP_PLACES,
                   t->lists + ((tick * streams + stream) * 2 + view) * OP_PLACES,
                   OP_PLACES * sizeof *values);
        put(engine, view ? "right" : "left", values);
    }
}

/* Takes the model's own first values, with noise so that none is 0 or 1. */
static void choose_values(trial *t) {
    write_model(t, 0);
    nt_engine *engine = open_text(t->model, &scalar_twin);
    t->width = nt_port_at(engine, nt_output(engine, "y"))->size / t->shape.streams;
    for (; t->tensor_count < MAX_OP_TENSORS && t->row->tensors[t->tensor_count]; ++t->tensor_count)
        t->names[t->tensor_count] = t->row->tensors[t->tensor_count];
    t->names[t->tensor_count++] = "pre.weight";
    for (size_t k = 0; k < t->tensor_count; ++k) {
        const nt_tensor_info *info = nt_tensor_find(engine, t->names[k]);
        float *first = take(t, info->bytes, 1);
        if (info->type == NT_F32)
            check(engine, nt_tensor_read(engine, info->name, first, info->bytes));
        const float *noise = random_floats(t, info->count, -0.5, 0.5, k);
        t->counts[k] = info->count;
        t->values[k] = take(t, info->count, sizeof(double));
        for (size_t i = 0; i < info->count; ++i)
            t->values[k][i] = first[i] != 0 ? first[i] * (1 + noise[i]) : noise[i];
    }
    nt_close(engine);
    const size_t rows = t->shape.ticks * t->shape.streams;
    t->x = random_floats(t, rows * RAW, -2, 2, 101);
    t->dt = random_floats(t, rows, -0.001, 0.004, 102);
    t->dy = random_floats(t, rows * t->width, -1, 1, 103);
    choose_indices(t, rows);
    t->y = take(t, rows * t->width, sizeof *t->y);
    write_model(t, t->width);
}

/* The loss that `dy` is the gradient of, with `in_window` as the tensors during the window. Earlier
 * ticks keep the trial's own, which is what truncating the gradient means. */
static double reference_loss(trial *t, double *const *in_window, double *outputs) {
    const shape s = t->shape;
    double *pre = calloc(s.ticks * s.inputs + 2 * s.units + t->width, sizeof *pre);
    assert_non_null(pre);
    double *state = pre + s.ticks * s.inputs;
    double *y = state + 2 * s.units;
    double loss = 0;
    for (size_t n = 0; n < s.streams * s.ticks; ++n) {
        const size_t tick = n % s.ticks;
        const size_t row = tick * s.streams + n / s.ticks;
        const bool scored = tick + s.window >= s.ticks;
        double *p[TENSORS] = {0};
        memcpy(p, scored ? in_window : t->values, t->tensor_count * sizeof *p);
        double *x = pre + tick * s.inputs;
        for (size_t i = 0; i < s.inputs * RAW; ++i)
            x[i / RAW] =
                (i % RAW ? x[i / RAW] : 0) + p[t->tensor_count - 1][i] * t->x[row * RAW + i % RAW];
        p[t->tensor_count - 1] = NULL;
        if (tick == 0)
            memset(state, 0, 2 * s.units * sizeof *state);
        const op_tick now = {s.inputs,
                             s.units,
                             x,
                             tick,
                             fmax(t->dt[row], 0),
                             t->picks[row],
                             t->lists + row * 2 * OP_PLACES,
                             p,
                             t->values,
                             state};
        size_t size = t->row->reference(&now, t->row->argument, y);
        memcpy(y + size, x, (t->width - size) * sizeof *y);
        for (size_t i = 0; scored && i < t->width; ++i)
            loss += y[i] * t->dy[row * t->width + i];
        if (outputs)
            memcpy(outputs + row * t->width, y, t->width * sizeof *y);
    }
    free(pre);
    return loss / (double)(s.window * s.streams);
}

/* Along a direction of random signs, an error in the gradient shows at about its full norm. */
static void take_differences(trial *t, size_t k) {
    const double step = 1e-8;
    double *moved[TENSORS];
    memcpy(moved, t->values, sizeof moved);
    moved[k] = take(t, t->counts[k], sizeof(double));
    for (size_t n = 0; n < (size_t)2 * DIRECTIONS; ++n) {
        const double sign = n % 2 ? -1 : 1;
        for (size_t i = 0; i < t->counts[k]; ++i)
            moved[k][i] = t->values[k][i] + sign * step * direction(n / 2, i);
        t->slopes[k][n / 2] += sign * reference_loss(t, moved, NULL) / (2 * step);
    }
}

static result run(trial *t, const nt_options *way) {
    const shape s = t->shape;
    nt_engine *engine = open_text(t->model, way);
    for (size_t k = 0; k < t->tensor_count; ++k) {
        float *values = take(t, t->counts[k], sizeof *values);
        for (size_t i = 0; i < t->counts[k]; ++i)
            values[i] = (float)t->values[k][i];
        set_tensor(engine, t->names[k],
                   nt_tensor_find(engine, t->names[k])->type == NT_F64 ? (void *)t->values[k]
                                                                       : values);
    }
    const size_t size = s.streams * t->width;
    result r = {.y = take(t, s.ticks * size, sizeof *r.y)};
    for (size_t tick = 0; tick < s.ticks; ++tick) {
        put(engine, "x", t->x + tick * s.streams * RAW);
        put(engine, "dt", t->dt + tick * s.streams);
        put(engine, "dy", t->dy + tick * size);
        put(engine, "pick", t->picks + tick * s.streams);
        put_lists(t, engine, tick);
        if (t->warms)
            check(engine, nt_warm_caches(engine));
        step(engine, 1);
        memcpy(r.y + tick * size, output(engine, "y"), size * sizeof *r.y);
        r.crc = r.crc * 31 + frame_crc(engine);
    }
    for (size_t k = 0; k < t->tensor_count; ++k) {
        const char *name = text_of("%s.gradient", t->names[k]);
        if (nt_tensor_find(engine, t->names[k])->type == NT_F64)
            continue;
        r.gradients[k] = take(t, t->counts[k], sizeof(float));
        check(engine, nt_tensor_read(engine, name, r.gradients[k], t->counts[k] * sizeof(float)));
        r.crc = r.crc * 31 + tensor_crc(engine, name);
    }
    nt_close(engine);
    return r;
}

static void require(const trial *t, const nt_options *way, const char *what, double error,
                    double max) {
    const shape s = t->shape;
    if (!(error <= max))
        fail_msg(
            "%s, %zu -> %zu, %zu streams, window %zu, on %s: %s is off by %g, and %g is allowed",
            t->row->name, s.inputs, s.units, s.streams, s.window, way_name(way), what, error, max);
}

static void check_gradient(const trial *t, const nt_options *way, size_t k, const float *ours,
                           const float *twins) {
    double size = 0;
    double from_twin = 0;
    double slopes[DIRECTIONS] = {0};
    for (size_t i = 0; i < t->counts[k]; ++i) {
        size += (double)twins[i] * twins[i];
        from_twin += pow((double)ours[i] - twins[i], 2);
        for (size_t n = 0; n < DIRECTIONS; ++n)
            slopes[n] += ours[i] * direction(n, i);
    }
    double from_differences = 0;
    for (size_t n = 0; n < DIRECTIONS; ++n)
        from_differences += pow(slopes[n] - t->slopes[k][n], 2) / DIRECTIONS;
    /* One value has no norm to speak of: its terms may all but cancel, and they are of size 1. */
    size = t->counts[k] == 1 ? fmax(size, 0.01) : size;
    /* The differences themselves are good to about the second term. */
    require(t, way, t->names[k], sqrt(from_differences),
            1e-5 * sqrt(size) + 1e-7 * sqrt((double)t->width));
    require(t, way, text_of("%s against the twin", t->names[k]), sqrt(from_twin),
            1e-5 * sqrt(size) + 1e-9);
}

static void try_row(const op_row *row, shape s) {
    trial t = {.row = row, .shape = s};
    choose_values(&t);
    reference_loss(&t, t.values, t.y);
    const result twin = run(&t, &scalar_twin);
    for (size_t k = 0; k < t.tensor_count; ++k) {
        if (twin.gradients[k])
            take_differences(&t, k);
    }
    uint32_t crc = run(&t, way_at(0)).crc;
    t.warms = true;
    FOR_EACH_WAY() {
        const result r = run(&t, way);
        require(&t, way, "y", relative_error(r.y, t.y, s.ticks * s.streams * t.width), 1e-5);
        for (size_t k = 0; k < t.tensor_count; ++k) {
            if (r.gradients[k] && twin.gradients[k])
                check_gradient(&t, way, k, r.gradients[k], twin.gradients[k]);
        }
        if (way == way_at(0) || testing_cuda() || way->threads > 1)
            require(&t, way, "the checksum", r.crc != crc, 0);
        crc = r.crc;
    }
    nt_pool_release(&t.pool);
}

/* The activations differ only value by value, so large shapes take just one of them. */
static void try_table(const op_row *table, const shape *shapes, size_t count) {
    for (const op_row *row = table; row->name; ++row) {
        bool repeats = strncmp(row->name, "dense ", 6) == 0 && strcmp(row->name, "dense gelu") != 0;
        for (size_t i = 0; i < count; ++i) {
            if (!repeats || shapes[i].inputs * shapes[i].units < 2000)
                try_row(row, shapes[i]);
        }
    }
}

#define TRY_SHAPES(...)                                                                            \
    static const shape shapes[] = {__VA_ARGS__};                                                   \
    for (size_t i = 0; i < NT_COUNT(tables); ++i)                                                  \
    try_table(tables[i], shapes, NT_COUNT(shapes))

static bool has_row(const nt_op *op) {
    for (size_t i = 0; i < NT_COUNT(tables); ++i) {
        for (const op_row *row = tables[i]; row->name; ++row) {
            if (strstr(row->nodes, text_of("op: %s,", op->name)))
                return true;
        }
    }
    return false;
}

/* An onnx node has no equations but its file's. onnx_learning_test.py checks its gradients. */
TEST(every_op_that_learns_has_a_row) {
    for (const nt_op *const *op = nt_ops; *op; ++op)
        assert_int_equal(has_row(*op),
                         (*op)->can & NT_OP_HAS_BACKWARD && strcmp((*op)->name, "onnx") != 0);
}

TEST(a_single_tick) {
    TRY_SHAPES({1, 7, 1, 1, 1, false}, {7, 1, 2, 1, 3, true}, {130, 7, 9, 1, 2, false});
}

TEST(a_window_after_earlier_ticks) {
    TRY_SHAPES({7, 1, 3, 3, 10, false}, {1, 7, 2, 5, 7, true}, {7, 130, 1, 6, 9, false});
}

TEST(a_window_that_is_longer_than_the_stream) {
    TRY_SHAPES({7, 7, 7, 7, 4, true});
}

TEST(sizes_above_a_block) {
    TRY_SHAPES({1100, 130, 3, 3, 4, true}, {7, 1100, 1, 2, 3, false});
}

/* These fill a GPU's tiles, and its cells and norms that keep to registers. */
TEST(many_rows) {
    TRY_SHAPES({132, 128, 9, 17, 18, true}, {64, 67, 21, 13, 13, false});
}

TEST_MAIN(cmocka_unit_test(every_op_that_learns_has_a_row), cmocka_unit_test(a_single_tick),
          cmocka_unit_test(a_window_after_earlier_ticks),
          cmocka_unit_test(a_window_that_is_longer_than_the_stream),
          cmocka_unit_test(sizes_above_a_block), cmocka_unit_test(many_rows))
