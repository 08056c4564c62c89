/* `neurotick bench`: the built-in cases, which are shipped configs compiled in. */
#include <string.h>
#include <unistd.h>

#include "tools/neurotick/bench/model.h"

typedef struct bench_case {
    const char *name;
    const char *model;
} bench_case;

static const bench_case cases[] = {
#include "bench_models.inc"
};

int command_bench(const request *r) {
    bool is_file = r->model && access(r->model, F_OK) == 0;
    bool matched = false;
    for (const bench_case *c = cases; !is_file && c < cases + NT_COUNT(cases); ++c) {
        if (r->model && strcmp(r->model, c->name) != 0)
            continue;
        matched = true;
        request one = *r;
        one.model = c->name;
        int status = bench_model(&one, c->model);
        if (status != EXIT_DONE)
            return status;
    }
    return matched ? EXIT_DONE : bench_model(r, NULL);
}
