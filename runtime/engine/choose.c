/* Chooses between the CPU and a GPU, and says why. */
#include <string.h>

#include "graphs/suggest.h"
#include "kernels/support/processor.h"
#include "runtime/engine/engine.h"

/* A GPU answers in about 15 us at best. Act is about half of a CPU's tick, so below this much
 * work the CPU answers first. */
#define GPU_WORTH_NS 30000.0

#define DEFAULT_TIMEOUT_NS (2 * NT_SECOND_NS)

static bool find_choice(const char *const *names, const char *name, const char *what, int *index,
                        nt_failure *failure) {
    nt_suggestion suggestion = {.unknown = name};
    for (*index = 0; names[*index]; ++*index) {
        if (strcmp(names[*index], name) == 0)
            return true;
        nt_suggestion_offer(&suggestion, names[*index]);
    }
    return nt_fail_suggesting(failure, NT_FAILED_ARGUMENT, NULL, &suggestion, "unknown %s '%s'",
                              what, name);
}

static bool open_cpu(nt_engine *engine, nt_simd simd, unsigned threads) {
    nt_failure *failure = &engine->failure;
    if (!nt_simd_available(simd))
        return nt_fail(failure, NT_FAILED_DEVICE,
                       "this processor has no %s; the best that it has is %s", nt_simd_names[simd],
                       nt_simd_names[nt_simd_best()]);
    if (threads > 1) {
        engine->workers = nt_workers_start(threads, engine->file.model.period_ns, failure);
        if (!engine->workers)
            return false;
    }
    if (engine->plan.update_delay) {
        engine->sideline =
            nt_sideline_start(engine->plan.update_delay * engine->file.model.period_ns, failure);
        if (!engine->sideline)
            return false;
    }
    engine->backend =
        nt_cpu_backend_open(simd, nt_workers_executor(engine->workers), engine->sideline, failure);
    return engine->backend;
}

static bool open_cuda(nt_engine *engine, const nt_options *options) {
    nt_cuda_settings settings = {
        options->device, !options->no_graphs,
        options->device_timeout_ns > 0 ? options->device_timeout_ns : DEFAULT_TIMEOUT_NS,
        engine->file.launch == NT_LAUNCH_ARMED ? engine->file.armed_wait_ns : 0};
    engine->backend = nt_cuda_backend_open(&settings, &engine->failure);
    return engine->backend;
}

/* Opens a GPU if that is the better place, and returns the reason either way. */
static const char *try_gpu(nt_engine *engine, const nt_options *options) {
    if (options->simd)
        return "an instruction set was asked for";
    if (engine->plan.work_ns < GPU_WORTH_NS)
        return "a tick is too little work for a GPU";
    if (open_cuda(engine, options))
        return "a tick is enough work for a GPU";
    const char *reason = nt_pool_format(&engine->pool, "%s", engine->failure.message);
    engine->failure = (nt_failure){0};
    return reason ? reason : "no GPU can be used";
}

bool nt_engine_choose_backend(nt_engine *engine, const nt_options *options) {
    int choice = (int)engine->file.backend;
    int simd = (int)nt_simd_best();
    int launch = (int)engine->file.launch;
    if ((options->launch &&
         !find_choice(nt_launch_names, options->launch, "launch", &launch, &engine->failure)) ||
        (options->backend &&
         !find_choice(nt_backend_names, options->backend, "back end", &choice, &engine->failure)) ||
        (options->simd &&
         !find_choice(nt_simd_names, options->simd, "instruction set", &simd, &engine->failure)))
        return false;
    engine->file.launch = (nt_launch_choice)launch;
    if (options->threads > NT_MOST_THREADS)
        return nt_engine_refuse(engine, "there can be at most %d threads, not %u", NT_MOST_THREADS,
                                options->threads);
    engine->info.reason = choice == NT_BACKEND_AUTO ? try_gpu(engine, options) : "as asked";
    if (!engine->backend &&
        !(choice == NT_BACKEND_CUDA ? open_cuda(engine, options)
                                    : open_cpu(engine, (nt_simd)simd, options->threads)))
        return false;
    engine->info.backend =
        nt_backend_names[engine->backend->target.cuda ? NT_BACKEND_CUDA : NT_BACKEND_CPU];
    engine->info.device = engine->backend->description;
    return true;
}
