/* A network's keys, its edges and up to two neuron tables, with a form feed after each. It is
 * refused with a reason, or else it is well formed and ticks. */
#include "tests/fuzz/fuzz.h"

#include <math.h>
#include <stdio.h>

#include "runtime/engine/engine.h"

#define LONGEST_KEYS 400

static void check_network(const nt_connectome *c) {
    bool good = c->report && c->row_start[c->neurons] == c->edges;
    for (uint32_t source = 0; source < c->neurons; ++source) {
        const char *id = nt_names_text(&c->ids, source);
        good &= nt_connectome_neuron(c, id) == source;
        for (uint32_t edge = c->row_start[source]; edge < c->row_start[source + 1]; ++edge) {
            good &= c->targets[edge] < c->neurons && isfinite(c->weights[edge]);
            good &= edge == c->row_start[source] || c->targets[edge - 1] < c->targets[edge];
        }
    }
    for (const nt_neuron_group *g = c->groups; g != c->groups + c->group_count; ++g) {
        for (uint32_t k = 0; k < g->count; ++k)
            good &= g->members[k] < c->neurons;
    }
    if (!good)
        abort();
}

static size_t part_length(const uint8_t *data, size_t size) {
    const uint8_t *end = memchr(data, '\f', size);
    return end ? (size_t)(end - data) : size;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char *const files[] = {"e.csv", "n.csv", "t.csv"};
    static const char *const tables[] = {"[]", "[]", "n.csv", "[n.csv, t.csv]"};
    const size_t keys = size ? part_length(data, size) : 0;
    if (keys == size || keys > LONGEST_KEYS || fuzz_may_stray(data, keys))
        return 0;
    size_t count = 0;
    for (size_t at = keys + 1; at <= size && count < NT_COUNT(files); ++count) {
        const size_t length = part_length(data + at, size - at);
        fuzz_write(files[count], data + at, length);
        at += length + 1;
    }
    char model[LONGEST_KEYS + 200];
    snprintf(model, sizeof model,
             "version: 1\nperiod: 1ms\nnodes: {n: {op: lif_exp, edges: e.csv, neurons: %s, %.*s}}",
             tables[count], (int)keys, (const char *)data);
    nt_error error;
    nt_engine *engine = nt_open_text(model, NULL, &fuzz_options, &error);
    if (!engine && (error.status == NT_OK || !*error.message))
        abort();
    for (size_t i = 0; engine && i < engine->info.node_count; ++i) {
        if (engine->instance->nodes[i].connectome)
            check_network(engine->instance->nodes[i].connectome);
    }
    fuzz_tick(engine, engine ? 1 : 0);
    nt_close(engine);
    return 0;
}
