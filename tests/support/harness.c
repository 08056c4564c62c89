/* The tests' set-up, and their ways to run a model. */
#include "tests/support/harness.h"

#include <ftw.h>
#include <unistd.h>

#include "kernels/support/memory.h"
#include "kernels/support/processor.h"
#include "kernels/support/simd.h"
#include "tests/support/gpu_hooks.h"

#define SKIPPED 77

const nt_options scalar_twin = {
    .size = sizeof(nt_options), .backend = "cpu", .simd = "scalar", .wait_for_updates = true};

static char folder[] = "/tmp/neurotick-test-XXXXXX";
static nt_pool pool;
static nt_options ways[2 * NT_SIMD_COUNT];
static size_t way_count;

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status;
    (void)kind;
    (void)place;
    return remove(path);
}

static void finish(void) {
    nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    nt_pool_release(&pool);
}

static void list_cuda_ways(void) {
    /* The long timeout is for compute-sanitizer. */
    nt_options way = {.size = sizeof way,
                      .backend = "cuda",
                      .device_timeout_ns = 300 * NT_SECOND_NS,
                      .wait_for_updates = true};
    nt_error error;
    nt_engine *engine = nt_open_text(
        HEAD "inputs: {x: 1}\nnodes: {y: {op: dense, from: x, units: 1}}", NULL, &way, &error);
    /* Only a missing GPU is a reason to skip. One that fails must fail the tests. */
    if (!engine && (strstr(error.message, "no GPU") || strstr(error.message, "no CUDA") ||
                    strstr(error.message, "find a GPU"))) {
        printf("skipped: %s\n", error.message);
        exit(SKIPPED);
    }
    nt_close(engine);
    ways[way_count++] = way;
    way.no_graphs = true;
    ways[way_count++] = way;
    way.no_graphs = false;
    way.launch = "armed";
    ways[way_count++] = way;
}

static void list_cpu_ways(void) {
    for (int simd = NT_SIMD_COUNT - 1; simd >= 0; --simd) {
        for (unsigned threads = 1; threads <= 2 && nt_simd_available((nt_simd)simd); ++threads)
            ways[way_count++] = (nt_options){.size = sizeof(nt_options),
                                             .backend = "cpu",
                                             .simd = nt_simd_names[simd],
                                             .threads = threads,
                                             .wait_for_updates = true};
    }
}

void harness_start(int count, char **arguments) {
    if (!mkdtemp(folder) || chdir(folder) != 0) {
        perror(folder);
        exit(1);
    }
    atexit(finish);
    if (count > 1 && strncmp(arguments[1], "cuda", 4) == 0)
        list_cuda_ways();
    else
        list_cpu_ways();
    if (count > 1 && strncmp(arguments[1], "cuda-", 5) == 0)
        way_count = 1;
    if (count > 1 && strncmp(arguments[1], "cuda-small", 10) == 0)
        pretend_small_gpu(strcmp(arguments[1], "cuda-small-tensor") == 0);
    if (count > 2)
        cmocka_set_test_filter(arguments[2]);
}

void harness_need_data(void) {
    if (TEST_DATA[0])
        return;
    printf("skipped: configure with -DNEUROTICK_TEST_DATA=DIR to test on real data\n");
    exit(SKIPPED);
}

bool testing_cuda(void) {
    return !ways[0].simd;
}

const nt_options *way_at(size_t index) {
    return index < way_count ? &ways[index] : NULL;
}

const nt_options *way_after(const nt_options *way) {
    return way_at((size_t)(way - ways) + 1);
}

const char *way_name(const nt_options *way) {
    return way->simd        ? text_of("%s on %u threads", way->simd, way->threads)
           : way->no_graphs ? "cuda without graphs"
           : way->launch    ? "cuda, armed"
                            : "cuda";
}

void *scratch(size_t count, size_t size) {
    void *memory = nt_pool_take(&pool, count, size);
    if (!memory)
        abort();
    return memory;
}

const char *text_of(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = NULL;
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    const char *kept = memcpy(scratch((size_t)length + 1, 1), text, (size_t)length);
    free(text);
    return kept;
}

FILE *open_file(const char *path, const char *mode) {
    FILE *file = fopen(path, mode);
    if (!file) {
        perror(path);
        abort();
    }
    return file;
}

void write_file(const char *path, const char *text) {
    FILE *file = open_file(path, "w");
    fputs(text, file);
    assert_int_equal(fclose(file), 0);
}
