/* A real GPU beside a host that captures graphs, builds for older GPUs, or leaves too little
 * memory.
 */
#include "tests/support/networks.h"

#if NT_WITH_CUDA
#include <pthread.h>

#include "graphs/backends/cuda/device.h"
#include "kernels/chain/chain.h"
#include "kernels/support/random.h"
#include "tests/support/editing.h"

#define WORTH_A_GPU                                                                                \
    "version: 1\nperiod: 10us\nnodes:\n"                                                           \
    "  net: {op: lif, generate: {neurons: 60000, degree: 2}, baseline_max: 0.1}\n"

static int allocations_left = -1;
static int pretended_ptx;
static cudaError_t loading_error;

cudaError_t __real_cudaMalloc(void **memory, size_t bytes);
cudaError_t __wrap_cudaMalloc(void **memory, size_t bytes);
cudaError_t __wrap_cudaMalloc(void **memory, size_t bytes) {
    const bool fails = allocations_left >= 0 && allocations_left-- == 0;
    return __real_cudaMalloc(memory, fails ? (size_t)1 << 46 : bytes);
}

cudaError_t __real_cudaFuncGetAttributes(struct cudaFuncAttributes *kernel, const void *function);
cudaError_t __wrap_cudaFuncGetAttributes(struct cudaFuncAttributes *kernel, const void *function);
cudaError_t __wrap_cudaFuncGetAttributes(struct cudaFuncAttributes *kernel, const void *function) {
    const cudaError_t error = __real_cudaFuncGetAttributes(kernel, function);
    if (pretended_ptx)
        kernel->ptxVersion = pretended_ptx;
    return loading_error ? loading_error : error;
}

static bool starts_early(int ptx) {
    nt_cuda_shared shared = {0};
    nt_device device = {.settings = {.shared = &shared}};
    pretended_ptx = ptx;
    assert_true(nt_device_open(&device, &(nt_backend){0}, &(nt_failure){0}));
    pretended_ptx = 0;
    nt_device_close(&device);
    return device.starts_early;
}

TEST(kernels_start_early_only_if_they_were_built_to_wait) {
    struct cudaFuncAttributes kernel;
    assert_int_equal(
        cudaFuncGetAttributes(&kernel, nt_chain_launch(&(nt_chain_arguments){0}).function),
        cudaSuccess);
    print_message("built for %d, loaded as %d\n", kernel.ptxVersion, kernel.binaryVersion);
    assert_int_equal(starts_early(0), kernel.ptxVersion >= 90);
    assert_false(starts_early(75));
    assert_false(starts_early(89));
    assert_true(starts_early(90));
}

static uint32_t run_and_close(nt_engine *engine) {
    step(engine, 5);
    const uint32_t crc = tensor_crc(engine, "net.v");
    nt_close(engine);
    return crc;
}

TEST(auto_takes_the_cpu_whichever_allocation_fails) {
    const uint32_t expected = run_and_close(open_text(WORTH_A_GPU, way_at(0)));
    int allocation = 0;
    for (bool fell_back = true; fell_back; ++allocation) {
        allocations_left = allocation;
        nt_engine *engine = open_text(WORTH_A_GPU, NULL);
        fell_back = allocations_left < 0;
        allocations_left = -1;
        assert_string_equal(nt_describe(engine)->backend, fell_back ? "cpu" : "cuda");
        assert_contains(nt_describe(engine)->reason, fell_back ? "out of memory" : "overrun");
        assert_int_equal(cudaGetLastError(), cudaSuccess);
        assert_int_equal(run_and_close(engine), expected);
    }
    assert_true(allocation > 3);
}

TEST(and_where_the_kernels_do_not_load) {
    loading_error = cudaErrorNoKernelImageForDevice;
    nt_engine *engine = open_text(WORTH_A_GPU, NULL);
    assert_refused(WORTH_A_GPU, way_at(0), NT_ERROR_DEVICE, "CMAKE_CUDA_ARCHITECTURES=");
    loading_error = cudaSuccess;
    assert_string_equal(nt_describe(engine)->backend, "cpu");
    assert_contains(nt_describe(engine)->reason, "could not load the kernels");
    run_and_close(engine);
}

typedef struct life {
    const nt_options *way;
    const char *model;
    uint32_t crc;
    enum cudaStreamCaptureMode mode_after;
} life;

/* Each kind of call that reaches the GPU, from this thread and from the engine's own. */
static void *live(void *argument) {
    life *l = argument;
    nt_engine *engine = open_text(l->model, l->way);
    run_on_noise(engine, 20);
    reload(engine,
           edited(l->model, "nodes:\n", "nodes:\n  spare: {op: dense, from: x, units: 3}\n"));
    run_on_noise(engine, 20);
    check(engine, nt_run(engine, &(nt_run_options){sizeof(nt_run_options), .ticks = 100,
                                                   .pace = NT_PACE_OPEN_LOOP}));
    check(engine, nt_save(engine, "saved.safetensors"));
    check(engine, nt_load(engine, "saved.safetensors"));
    l->crc = parameter_crc(engine);

    listener heard = {0};
    serve(engine, (nt_services){0}, &heard);
    assert_int_equal(nt_command_post(engine, NT_RELOAD, l->model, NULL), NT_OK);
    tick_until(engine, &heard, 1);
    serve(engine,
          (nt_services){.checkpoint = "saved.safetensors", .autosave_ns = 20 * NT_MILLISECOND_NS},
          &heard);
    tick_until(engine, &heard, 2);
    nt_close(engine);
    assert_int_equal(heard.failures, 0);
    remove("saved.safetensors");
    remove("saved.safetensors.previous");

    l->mode_after = cudaStreamCaptureModeGlobal;
    assert_int_equal(cudaThreadExchangeStreamCaptureMode(&l->mode_after), cudaSuccess);
    return NULL;
}

static void live_during_capture(life *l, bool on_this_thread, unsigned stream_flags, int value) {
    cudaStream_t stream = NULL;
    unsigned char *bytes = NULL;
    assert_int_equal(cudaMalloc((void **)&bytes, 2), cudaSuccess);
    assert_int_equal(cudaStreamCreateWithFlags(&stream, stream_flags), cudaSuccess);
    assert_int_equal(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), cudaSuccess);
    assert_int_equal(cudaMemsetAsync(bytes, value, 1, stream), cudaSuccess);
    pthread_t thread = 0;
    if (on_this_thread)
        live(l);
    else
        assert_false(pthread_create(&thread, NULL, live, l) || pthread_join(thread, NULL));
    assert_int_equal(cudaMemsetAsync(bytes + 1, value + 1, 1, stream), cudaSuccess);

    cudaGraph_t graph = NULL;
    cudaGraphExec_t replay = NULL;
    size_t nodes = 0;
    unsigned char seen[2] = {0};
    assert_int_equal(cudaStreamEndCapture(stream, &graph), cudaSuccess);
    assert_int_equal(cudaGraphGetNodes(graph, NULL, &nodes), cudaSuccess);
    assert_int_equal(nodes, 2);
    assert_false(cudaGraphInstantiateWithFlags(&replay, graph, 0) ||
                 cudaGraphLaunch(replay, stream) || cudaStreamSynchronize(stream) ||
                 cudaMemcpy(seen, bytes, sizeof seen, cudaMemcpyDeviceToHost));
    assert_true(seen[0] == value && seen[1] == value + 1);
    assert_false(cudaGraphExecDestroy(replay) || cudaGraphDestroy(graph) ||
                 cudaStreamDestroy(stream) || cudaFree(bytes));
}

/* It comes first, so that most kernels are loaded during a capture. */
TEST(a_capture_in_global_mode_outlasts_an_engine) {
    static const char *const models[] = {SMALL_MODEL, LEARNING_MODEL};
    uint64_t random = 1;
    FOR_EACH_WAY() {
        for (size_t i = 0; i < 2 * NT_COUNT(models); ++i) {
            life captured = {.way = way, .model = models[i / 2]};
            life plain = captured;
            live_during_capture(&captured, i % 2,
                                nt_random_next(&random) % 2 ? cudaStreamNonBlocking
                                                            : cudaStreamDefault,
                                1 + (int)(nt_random_next(&random) % 200));
            live(&plain);
            assert_int_equal(captured.crc, plain.crc);
            assert_int_equal(captured.mode_after, cudaStreamCaptureModeGlobal);
        }
    }
}

TEST_MAIN(cmocka_unit_test(a_capture_in_global_mode_outlasts_an_engine),
          cmocka_unit_test(kernels_start_early_only_if_they_were_built_to_wait),
          cmocka_unit_test(auto_takes_the_cpu_whichever_allocation_fails),
          cmocka_unit_test(and_where_the_kernels_do_not_load))
#else
int main(void) {
    puts("skipped: this build has no CUDA back end");
    return 77;
}
#endif
