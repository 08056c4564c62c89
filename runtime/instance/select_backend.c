/* Chooses between the CPU and a GPU, and says why. */
#include "runtime/instance/select_backend.h"

#include <stdio.h>
#include <string.h>

#include "graphs/model/suggest.h"
#include "graphs/plan/cost.h"
#include "kernels/support/processor.h"
#include "runtime/system/job_thread.h"

#define DEFAULT_TIMEOUT_NS (2 * NT_SECOND_NS)

static bool find_choice(const char *const *names, const char *name, const char *what, int *index,
                        nt_failure *failure) {
    nt_suggestion suggestion = {.unknown = name};
    *index = nt_suggestion_find(&suggestion, names);
    return *index >= 0 || nt_fail_suggesting(failure, NT_FAILED_ARGUMENT, NULL, &suggestion,
                                             "unknown %s '%s'", what, name);
}

static void do_all_shares(nt_executor *executor, nt_task *task, const void *context) {
    for (unsigned index = 0; index < executor->threads; ++index)
        task(context, index);
}

static bool open_cpu(nt_hardware *hardware, nt_instance *instance, nt_failure *failure) {
    const nt_plan *plan = &instance->plan;
    if (plan->update_delay) {
        instance->job_thread =
            nt_job_thread_start(plan->update_delay * nt_node_period_ns(plan->updater), failure);
        if (!instance->job_thread)
            return false;
    }
    instance->backend =
        nt_cpu_backend_open(hardware->simd, hardware->workers ? &hardware->stand_in : NULL,
                            instance->job_thread, failure);
    return instance->backend;
}

bool nt_hardware_open(nt_hardware *hardware, nt_instance *instance, nt_failure *failure) {
    if (!hardware->cuda)
        return open_cpu(hardware, instance, failure);
    const nt_model_file *file = instance->file;
    const int launch = hardware->launch < 0 ? (int)file->launch : hardware->launch;
    nt_cuda_settings settings = hardware->gpu;
    settings.armed_wait_ns = launch == NT_LAUNCH_ARMED ? file->armed_wait_ns : 0;
    instance->backend = nt_cuda_backend_open(&settings, failure);
    return instance->backend;
}

static bool start_cpu(nt_hardware *hardware, unsigned threads, int64_t period_ns,
                      nt_failure *failure) {
    if (!nt_simd_available(hardware->simd))
        return nt_fail(failure, NT_FAILED_DEVICE,
                       "this processor has no %s; the best that it has is %s",
                       nt_simd_names[hardware->simd], nt_simd_names[nt_simd_best()]);
    if (threads <= 1)
        return true;
    hardware->stand_in = (nt_executor){threads, do_all_shares};
    hardware->workers = nt_workers_start(threads, period_ns, failure);
    return hardware->workers;
}

/* Whether a GPU would be the better place, by an estimate. `*reason` says why or why not. */
static bool prefers_gpu(const nt_options *options, const nt_plan *plan, const char **reason) {
    *reason = "an instruction set was asked for";
    if (options->simd)
        return false;
    const nt_cost cost = nt_plan_cost(plan);
    const bool overruns = cost.cpu_tick_ns > 0.9 * (double)plan->model->period_ns &&
                          cost.cpu_tick_ns > 2 * cost.gpu_act_ns;
    *reason = "a tick is too little work for a GPU";
    if (!overruns && cost.cpu_act_ns < cost.gpu_act_ns)
        return false;
    *reason = overruns ? "a tick might overrun on a CPU" : "a GPU should answer sooner";
    return true;
}

static bool build_first(nt_hardware *hardware, const nt_options *options, nt_instance *first,
                        nt_named_list *losses, nt_failure *failure) {
    if (!hardware->cuda &&
        !start_cpu(hardware, options->threads, first->plan.model->period_ns, failure))
        return false;
    return nt_hardware_open(hardware, first, failure) && nt_instance_build(first, losses, failure);
}

/* Only a whole build shows that a GPU can load each kernel and hold each table. */
static bool build_on_gpu_or_cpu(nt_hardware *hardware, const nt_options *options,
                                nt_instance **first, nt_named_list *losses, nt_failure *failure) {
    nt_failure refusal = {0};
    if (build_first(hardware, options, *first, losses, &refusal))
        return true;
    hardware->cuda = false;
    snprintf(hardware->reason, sizeof hardware->reason, "%s", refusal.message);
    /* A plan that was laid out for one target cannot move to another. */
    if ((*first)->backend) {
        nt_model_file *file = nt_model_file_hold((*first)->file);
        nt_instance_free(*first);
        *first = nt_instance_describe(file, true, failure);
        nt_model_file_drop(file);
    }
    return *first && build_first(hardware, options, *first, losses, failure);
}

bool nt_hardware_select_backend(nt_hardware *hardware, const nt_options *options,
                                nt_instance **first, nt_named_list *losses, nt_failure *failure) {
    int choice = (int)(*first)->file->backend;
    int simd = (int)nt_simd_best();
    hardware->launch = -1;
    if ((options->launch &&
         !find_choice(nt_launch_names, options->launch, "launch", &hardware->launch, failure)) ||
        (options->backend &&
         !find_choice(nt_backend_names, options->backend, "back end", &choice, failure)) ||
        (options->simd &&
         !find_choice(nt_simd_names, options->simd, "instruction set", &simd, failure)))
        return false;
    if (options->threads > NT_MAX_THREADS)
        return nt_fail(failure, NT_FAILED_ARGUMENT, "there can be at most %d threads, not %u",
                       NT_MAX_THREADS, options->threads);
    hardware->simd = (nt_simd)simd;
    hardware->gpu = (nt_cuda_settings){options->device, !options->no_graphs,
                                       options->device_timeout_ns > 0 ? options->device_timeout_ns
                                                                      : DEFAULT_TIMEOUT_NS,
                                       0, &hardware->gpu_shared};
    const char *reason = "as asked";
    const bool tries_gpu =
        choice == NT_BACKEND_AUTO && prefers_gpu(options, &(*first)->plan, &reason);
    hardware->cuda = tries_gpu || choice == NT_BACKEND_CUDA;
    snprintf(hardware->reason, sizeof hardware->reason, "%s", reason);
    return tries_gpu ? build_on_gpu_or_cpu(hardware, options, first, losses, failure)
                     : build_first(hardware, options, *first, losses, failure);
}
