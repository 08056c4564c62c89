/* The forecaster's tasks with the passes over its factors on vectors, shared among threads. */
#include "kernels/rls/factor_simd.h"

#define NT_FACTOR_PASS(name) nt_factor_##name##_wide

#include "kernels/forecast/forecast.h"

typedef struct work {
    const nt_forecast_arguments *arguments;
    void (*task)(const nt_forecast_arguments *arguments, size_t index);
    unsigned threads;
} work;

static void do_share(const void *context, unsigned thread) {
    const work *w = context;
    for (size_t index = thread; index < nt_forecast_tasks(w->arguments); index += w->threads)
        w->task(w->arguments, index);
}

static void share(work w, const nt_target *target) {
    w.threads = nt_forecast_tasks(w.arguments) > 1 ? nt_target_threads(target) : 1;
    if (w.threads > 1)
        nt_parallel_for(target, do_share, &w);
    else
        do_share(&w, 0);
}

void NT_SIMD_NAME(nt_forecast)(const void *arguments, const nt_target *target) {
    share((work){arguments, .task = nt_forecast_task}, target);
}

void NT_SIMD_NAME(nt_forecast_settle)(const void *arguments, const nt_target *target) {
    share((work){arguments, .task = nt_forecast_settle_task}, target);
}
