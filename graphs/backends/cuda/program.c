/* Joins steps into as few launches as it can, and builds their graph node by node. Stream capture
 * is avoided because the host's other threads can spoil it. */
#include "graphs/backends/cuda/program.h"

#include "kernels/chain/chain.h"

static nt_cuda_call *add_chain(nt_program *program) {
    nt_chain_arguments *chain = nt_pool_take(&program->steps.arguments, 1, sizeof *chain);
    if (!chain)
        return NULL;
    nt_cuda_call *call = &program->calls[program->call_count++];
    *call = (nt_cuda_call){.launch = nt_chain_launch(chain), .arguments = chain, .chain = chain};
    return call;
}

/* The last call, if it is a chain that takes this link. */
static nt_cuda_call *open_chain(nt_program *program, const nt_kernel_step *step,
                                const nt_launch *link) {
    nt_cuda_call *last = program->call_count ? &program->calls[program->call_count - 1] : NULL;
    return last && last->chain && nt_chain_takes(last->chain, link, step->arguments) ? last : NULL;
}

static bool add_link(nt_program *program, nt_cuda_call *open, const nt_kernel_step *step,
                     const nt_launch *launch, const nt_target *target) {
    nt_cuda_call *call = open ? open : add_chain(program);
    if (!call)
        return false;
    call->chain->weights_stay = !target->weights_change;
    nt_chain_add(call->chain, launch, step->arguments, step->kernel->argument_size,
                 (nt_link_order){step->beside, (uint8_t)nt_min_size(step->slack, NT_CHAIN_LINKS)});
    call->launch = nt_chain_launch(call->chain);
    return true;
}

static bool add_step(nt_program *program, size_t index, const nt_target *target) {
    const nt_kernel_step *step = &program->steps.items[index];
    nt_launch launch = step->kernel->cuda(step->arguments, target);
    nt_cuda_call *open = open_chain(program, step, &launch);
    /* A link with no neighbour is quicker as a kernel of its own. */
    bool next_links =
        index + 1 < program->steps.count && step[1].kernel->cuda(step[1].arguments, target).link;
    if (launch.link && (open || next_links))
        return add_link(program, open, step, &launch, target);
    if (index && step[-1].kernel == launch.merges_after && step[-1].node == step->node) {
        launch.function = launch.merged_function;
        --program->call_count;
    }
    program->calls[program->call_count++] =
        (nt_cuda_call){.launch = launch, .arguments = step->arguments};
    return true;
}

static bool make_calls(nt_program *program, const nt_target *target, nt_gate gate) {
    program->calls =
        nt_pool_take(&program->steps.arguments, program->steps.count + 1, sizeof *program->calls);
    if (!program->calls)
        return false;
    for (size_t i = 0; i < program->steps.count; ++i) {
        if (!add_step(program, i, target))
            return false;
    }
    if (!gate.done)
        return true;
    if (!(program->call_count && program->calls[program->call_count - 1].launch.gated) &&
        !add_chain(program))
        return false;
    program->calls[program->call_count - 1].gate = gate;
    return true;
}

/* An early start hides the launch of `to` behind the end of `from`. */
static cudaError_t add_edge(cudaGraph_t graph, cudaGraphNode_t from, cudaGraphNode_t to,
                            bool early) {
#if CUDART_VERSION >= 13000
    cudaGraphEdgeData edge = {.from_port = cudaGraphKernelNodePortProgrammatic,
                              .type = cudaGraphDependencyTypeProgrammatic};
    return cudaGraphAddDependencies(graph, &from, &to, early ? &edge : NULL, 1);
#else
    (void)early;
    return cudaGraphAddDependencies(graph, &from, &to, 1);
#endif
}

static cudaError_t add_nodes(const nt_program *program, const nt_device *device,
                             cudaGraph_t graph) {
    cudaGraphNode_t before = NULL;
    cudaError_t error = cudaSuccess;
    for (size_t i = 0; error == cudaSuccess && i < program->call_count; ++i) {
        nt_cuda_call *call = &program->calls[i];
        void *parameters[] = {call->arguments, &call->gate};
        struct cudaKernelNodeParams node = {.func = (void *)call->launch.function,
                                            .gridDim = {call->launch.blocks, 1, 1},
                                            .blockDim = {call->launch.threads, 1, 1},
                                            .sharedMemBytes = call->launch.shared_bytes,
                                            .kernelParams = parameters};
        cudaGraphNode_t added = NULL;
        error = cudaGraphAddKernelNode(&added, graph, NULL, 0, &node);
        if (error == cudaSuccess && call->launch.cooperative)
            error = cudaGraphKernelNodeSetAttribute(added, cudaLaunchAttributeCooperative,
                                                    &(cudaLaunchAttributeValue){.cooperative = 1});
        if (error == cudaSuccess && before)
            error = add_edge(graph, before, added, call->launch.early && device->starts_early);
        before = added;
    }
    return error;
}

/* A kernel has to ask for more than the usual shared memory. It asks for all, since the limit is
 * the function's and other programs may need more. */
static bool reserve_shared_memory(const nt_program *program, const nt_target *target,
                                  nt_failure *failure) {
    for (const nt_cuda_call *call = program->calls; call < program->calls + program->call_count;
         ++call) {
        if (call->launch.shared_bytes && !call->chain &&
            !nt_cuda_check(cudaFuncSetAttribute(call->launch.function,
                                                cudaFuncAttributeMaxDynamicSharedMemorySize,
                                                (int)target->shared_bytes),
                           "reserve shared memory", failure))
            return false;
    }
    return true;
}

bool nt_program_build(nt_program *program, const nt_device *device, const nt_target *target,
                      nt_gate gate, nt_failure *failure) {
    program->done = gate.done;
    if (!make_calls(program, target, gate))
        return nt_fail_memory(failure);
    if (!reserve_shared_memory(program, target, failure))
        return false;
    if (!device->settings.graphs || !program->call_count)
        return true;
    cudaGraph_t graph = NULL;
    if (!nt_cuda_check(cudaGraphCreate(&graph, 0), "create a graph", failure))
        return false;
    bool built =
        nt_cuda_check(add_nodes(program, device, graph), "add a kernel to a graph", failure) &&
        nt_cuda_check(cudaGraphInstantiateWithFlags(&program->graph, graph, 0),
                      "instantiate a graph", failure) &&
        nt_cuda_check(cudaGraphUpload(program->graph, device->stream), "upload a graph", failure);
    cudaGraphDestroy(graph);
    return built;
}

bool nt_program_launch(const nt_program *program, cudaStream_t stream, nt_failure *failure) {
    if (program->graph)
        return nt_cuda_check(cudaGraphLaunch(program->graph, stream), "launch a graph", failure);
    cudaError_t error = cudaSuccess;
    for (size_t i = 0; error == cudaSuccess && i < program->call_count; ++i) {
        nt_cuda_call *call = &program->calls[i];
        void *parameters[] = {call->arguments, &call->gate};
        error = (call->launch.cooperative ? cudaLaunchCooperativeKernel : cudaLaunchKernel)(
            call->launch.function, (dim3){call->launch.blocks, 1, 1},
            (dim3){call->launch.threads, 1, 1}, parameters, call->launch.shared_bytes, stream);
    }
    return nt_cuda_check(error, "launch a kernel", failure);
}

void nt_program_release(nt_program *program) {
    if (program->graph)
        cudaGraphExecDestroy(program->graph);
    nt_steps_release(&program->steps);
}

static bool time_once(const nt_program *program, nt_device *device, const cudaEvent_t *events,
                      int64_t *time_ns, nt_failure *failure) {
    float milliseconds = 0;
    bool timed = nt_cuda_record(events[0], device->stream, failure) &&
                 nt_program_launch(program, device->stream, failure) &&
                 nt_cuda_record(events[1], device->stream, failure) &&
                 nt_device_drain(device, failure) &&
                 nt_cuda_check(cudaEventElapsedTime(&milliseconds, events[0], events[1]),
                               "read an event", failure);
    *time_ns = (int64_t)(1e6 * milliseconds);
    return timed;
}

bool nt_program_time(const nt_steps *steps, nt_device *device, const nt_target *target,
                     int64_t *times_ns, size_t count, nt_failure *failure) {
    nt_program program = {.steps = {.items = steps->items, .count = steps->count}};
    cudaEvent_t events[2] = {0};
    bool timed = nt_program_build(&program, device, target, (nt_gate){0}, failure) &&
                 nt_device_drain(device, failure);
    for (size_t i = 0; timed && i < NT_COUNT(events); ++i)
        timed = nt_cuda_check(cudaEventCreate(&events[i]), "create an event", failure);
    for (size_t i = 0; timed && i < count; ++i)
        timed = time_once(&program, device, events, &times_ns[i], failure);
    for (size_t i = 0; i < NT_COUNT(events) && events[i]; ++i)
        cudaEventDestroy(events[i]);
    program.steps.items = NULL;
    nt_program_release(&program);
    return timed;
}
