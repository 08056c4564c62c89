/* `neurotick bench`: the built-in cases. Those of whole models are shipped configs compiled in. */
#include <string.h>
#include <unistd.h>

#include "bench_models.inc"
#include "tools/neurotick/bench/model.h"
#include "tools/neurotick/bench/node.h"
#include "tools/neurotick/bench/plugin.h"
#include "tools/neurotick/bench/sparse.h"

typedef struct bench_case {
    const char *name;
    const char *model; /* or else `node` is timed */
    node_case node;
    bool only_by_name;            /* since it takes gigabytes */
    int (*own)(const request *r); /* in place of both */
} bench_case;

#define REPLAYING                                                                                  \
    "  window: 64ms\n  replay: {length: 5s, windows: 32}\n  every: 4ms\n  delay: 4ms\n"

static const bench_case cases[] = {
    {"fly-sized", .model = FLY_SIZED_YAML},
    {"control", .model = CONTROL_YAML},
    {"control-replay", .model = CONTROL_YAML REPLAYING},
    {"cfc-window", .node = {"op: cfc, units: 128", 128, 32, 1}},
    {"cfc-window", .node = {"op: cfc, units: 128", 128, 256, 1}},
    {"idle-plugin", .own = bench_idle_plugin},
    {"sparse", .only_by_name = true, .own = bench_sparse},
    {"norms", .node = {"op: layer_norm", 128, 32, 10}, true},
    {"norms", .node = {"op: rms_norm", 128, 32, 10}, true},
    {"norms", .node = {"op: layer_norm", 128, 4096, 10}, true},
    {"norms", .node = {"op: rms_norm", 128, 4096, 10}, true},
    {"norms", .node = {"op: layer_norm", 4096, 256, 10}, true},
    {"norms", .node = {"op: rms_norm", 4096, 256, 10}, true},
};

int command_bench(const request *r) {
    bool is_file = r->model && access(r->model, F_OK) == 0;
    bool matched = false;
    for (const bench_case *c = cases; !is_file && c < cases + NT_COUNT(cases); ++c) {
        if (r->model ? strcmp(r->model, c->name) != 0 : c->only_by_name)
            continue;
        matched = true;
        request one = *r;
        one.model = c->name;
        int status = c->own     ? c->own(&one)
                     : c->model ? bench_model(&one, c->model)
                                : bench_node(&one, &c->node);
        if (status != EXIT_DONE)
            return status;
    }
    return matched ? EXIT_DONE : bench_model(r, NULL);
}
