/* Times one ONNX file in neurotick and in ONNX Runtime by turns, and prints the medians as JSON.
 * tools/bench_onnx.py builds it, and runs it as: onnx_tick FILE ROUNDS [SIMD] */
#include <math.h>
#include <neurotick/neurotick.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/support/processor.h"
#include "kernels/support/random.h"
#include "tools/peers/ort_policy.h"

#define HEAD "version: 1\nperiod: 20ms\n"
#define TOLERANCE 1e-4

enum {
    CHECKED_TICKS = 200,
    /* In each round, each runner has a turn of either kind. The first ticks of one are not timed.
     */
    FREE_TICKS = 1100,
    FREE_UNTIMED = 100,
    PACED_TICKS = 28,
    PACED_UNTIMED = 3,
    MAX_ROUNDS = 1000,
};

typedef struct bench {
    ort_policy peer;
    nt_engine *engine;
    nt_port inputs[ORT_MAX_INPUTS];
    nt_port output;
    float *answer;
} bench;

typedef struct times {
    int64_t *ns;
    size_t count;
} times;

typedef struct runner {
    const char *name;
    bench *bench;
    nt_engine *clock; /* whose nt_run sleeps between its ticks */
    void (*tick)(bench *b);
    nt_tick_callback *before;
    nt_tick_callback *after;
    uint64_t ticks;
    uint64_t timed_from;
    int64_t started;
    times free;
    times paced;
} runner;

static void require(bool condition, const char *message) {
    if (condition)
        return;
    fprintf(stderr, "%s\n", message);
    exit(1);
}

static void *allocate(size_t count, size_t size) {
    void *memory = calloc(count, size);
    require(memory, "out of memory");
    return memory;
}

static void check(const nt_engine *engine, nt_status status) {
    if (status != NT_OK)
        require(false, nt_last_error(engine));
}

static nt_engine *open_model(const char *text, const char *simd) {
    const nt_options options = {.size = sizeof options, .backend = "cpu", .simd = simd};
    nt_error error = {0};
    nt_engine *engine = nt_open_text(text, "policy.yaml", &options, &error);
    require(engine, error.message);
    return engine;
}

static void print_quoted(FILE *model, const char *text) {
    fputc('\'', model);
    for (; *text; ++text) {
        if (*text == '\'')
            fputc('\'', model);
        fputc(*text, model);
    }
    fputc('\'', model);
}

/* The node's `state`, or its `from`. */
static void print_pairs(FILE *model, const ort_policy *peer, bool state) {
    const char *heading = state ? "    state:\n" : "    from:\n";
    for (size_t i = 0; i < peer->input_count; ++i) {
        const ort_input *input = &peer->inputs[i];
        if (state != (input->fed_by != NULL))
            continue;
        fprintf(model, "%s      ", heading);
        heading = "";
        print_quoted(model, input->name);
        fprintf(model, ": ");
        if (state)
            print_quoted(model, input->fed_by);
        else
            fprintf(model, "in%zu", i);
        fprintf(model, "\n");
    }
}

static void open_ours(bench *b, const char *path, const char *simd) {
    char *text = NULL;
    size_t length = 0;
    FILE *model = open_memstream(&text, &length);
    require(model, "out of memory");
    fprintf(model, HEAD "outputs: {answer: policy}\ninputs:\n");
    for (size_t i = 0; i < b->peer.input_count; ++i) {
        if (!b->peer.inputs[i].fed_by)
            fprintf(model, "  in%zu: %zu\n", i, b->peer.inputs[i].size);
    }
    fprintf(model, "nodes:\n  policy:\n    op: onnx\n    file: ");
    print_quoted(model, path);
    fprintf(model, "\n");
    print_pairs(model, &b->peer, false);
    print_pairs(model, &b->peer, true);
    require(fclose(model) == 0, "out of memory");
    b->engine = open_model(text, simd);
    free(text);
    for (size_t i = 0; i < b->peer.input_count; ++i) {
        char name[32];
        snprintf(name, sizeof name, "in%zu", i);
        b->inputs[i] = b->peer.inputs[i].fed_by ? NT_NO_PORT : nt_input(b->engine, name);
    }
    b->output = nt_output(b->engine, "answer");
    b->answer = allocate(b->peer.answer_size, sizeof *b->answer);
}

/* Draws a tick's inputs, within 2 of 0, into the memory from which both runners take them. */
static void observe(bench *b, uint64_t tick) {
    uint64_t draw = nt_mix(tick);
    for (size_t i = 0; i < b->peer.input_count; ++i) {
        const ort_input *input = &b->peer.inputs[i];
        for (size_t k = 0; !input->fed_by && k < input->size; ++k)
            input->values[k] = (float)(nt_mix(++draw) >> 40) * 0x1p-22F - 2;
    }
}

static void write_inputs(bench *b) {
    for (size_t i = 0; i < b->peer.input_count; ++i) {
        const ort_input *input = &b->peer.inputs[i];
        if (!input->fed_by)
            check(b->engine, nt_write(b->engine, b->inputs[i], input->values, input->size));
    }
}

static void read_answer(bench *b) {
    check(b->engine, nt_read(b->engine, b->output, b->answer, b->peer.answer_size));
}

static void tick_ours(bench *b) {
    write_inputs(b);
    check(b->engine, nt_step(b->engine));
    read_answer(b);
}

static void tick_peer(bench *b) {
    ort_policy_tick(&b->peer);
}

/* The largest difference over the largest value. */
static double compare(bench *b) {
    double difference = 0;
    double largest = 0;
    for (uint64_t tick = 0; tick < CHECKED_TICKS; ++tick) {
        observe(b, tick);
        tick_ours(b);
        tick_peer(b);
        for (size_t i = 0; i < b->peer.answer_size; ++i) {
            const double theirs = b->peer.answer[i];
            require(isfinite(theirs), "ONNX Runtime's answer is not finite, so nothing was timed");
            difference = fmax(difference, fabs(b->answer[i] - theirs));
            largest = fmax(largest, fabs(theirs));
        }
    }
    require(difference <= TOLERANCE * largest, "the answers differ, so nothing was timed");
    return difference > 0 ? difference / largest : 0;
}

static void start_clock(runner *r) {
    observe(r->bench, r->ticks);
    r->started = nt_now_ns();
}

static void stop_clock(runner *r, times *kept) {
    const int64_t duration = nt_now_ns() - r->started;
    if (r->ticks++ >= r->timed_from)
        kept->ns[kept->count++] = duration;
}

static void run_free(runner *r) {
    r->timed_from = r->ticks + FREE_UNTIMED;
    for (size_t tick = 0; tick < FREE_TICKS; ++tick) {
        start_clock(r);
        r->tick(r->bench);
        stop_clock(r, &r->free);
    }
}

static bool before_ours(nt_engine *engine, uint64_t tick, void *user) {
    (void)engine;
    (void)tick;
    runner *r = user;
    start_clock(r);
    write_inputs(r->bench);
    return true;
}

static bool after_ours(nt_engine *engine, uint64_t tick, void *user) {
    (void)engine;
    (void)tick;
    runner *r = user;
    read_answer(r->bench);
    stop_clock(r, &r->paced);
    return true;
}

static bool before_peer(nt_engine *engine, uint64_t tick, void *user) {
    (void)engine;
    (void)tick;
    runner *r = user;
    start_clock(r);
    tick_peer(r->bench);
    stop_clock(r, &r->paced);
    return true;
}

static void run_paced(runner *r) {
    const nt_run_options options = {sizeof options, PACED_TICKS, r->before, r->after, .user = r};
    r->timed_from = r->ticks + PACED_UNTIMED;
    check(r->clock, nt_run(r->clock, &options));
}

static int compare_times(const void *a, const void *b) {
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

static double median_us(times all) {
    qsort(all.ns, all.count, sizeof *all.ns, compare_times);
    const int64_t median = all.ns[all.count / 2];
    return (double)median / 1000;
}

int main(int count, char **arguments) {
    const size_t rounds = count > 2 ? strtoul(arguments[2], NULL, 10) : 0;
    require(rounds >= 1 && rounds <= MAX_ROUNDS, "give a file, and from 1 to 1000 rounds");
    static bench b;
    b.peer = ort_policy_open(arguments[1]);
    open_ours(&b, arguments[1], count > 3 ? arguments[3] : NULL);
    const double error = compare(&b);
    /* The peer sleeps just as we do, in the run of a model that has next to no work. */
    nt_engine *idle = open_model(HEAD "inputs: {x: 1}\nnodes: {y: {op: scale, from: x}}\n", NULL);
    runner runners[] = {{"ours", &b, b.engine, tick_ours, before_ours, .after = after_ours},
                        {"peer", &b, idle, tick_peer, .before = before_peer}};
    for (runner *r = runners; r < runners + NT_COUNT(runners); ++r) {
        r->free.ns = allocate(rounds * FREE_TICKS, sizeof(int64_t));
        r->paced.ns = allocate(rounds * PACED_TICKS, sizeof(int64_t));
    }
    for (size_t round = 0; round < rounds; ++round) {
        for (size_t i = 0; i < NT_COUNT(runners); ++i)
            run_free(&runners[(round + i) % NT_COUNT(runners)]);
        for (size_t i = 0; i < NT_COUNT(runners); ++i)
            run_paced(&runners[(round + i) % NT_COUNT(runners)]);
    }
    printf("{\"version\": \"%s\", \"device\": \"%s\", \"error\": %g", b.peer.version,
           nt_describe(b.engine)->device, error);
    for (runner *r = runners; r < runners + NT_COUNT(runners); ++r) {
        printf(", \"%s\": {\"free_us\": %.3f, \"paced_us\": %.3f}", r->name, median_us(r->free),
               median_us(r->paced));
        free(r->free.ns);
        free(r->paced.ns);
    }
    printf("}\n");
    nt_close(idle);
    nt_close(b.engine);
    return 0;
}
