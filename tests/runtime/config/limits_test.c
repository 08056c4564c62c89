/* What is past a limit is refused before its memory is touched. */
#include <sys/resource.h>
#include <unistd.h>
#include <zlib.h>

#include "runtime/system/machine_memory.h"
#include "tests/support/networks.h"

/* A sanitizer touches an eighth of whatever is reserved. */
static void assert_little_was_touched(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
#ifdef __SANITIZE_ADDRESS__
    assert_below((double)usage.ru_maxrss * 1024, 1e9 + (double)nt_memory_limit() / 2);
#else
    assert_below((double)usage.ru_maxrss * 1024, 300e6);
#endif
}

static void write_sparse(const char *path, const char *start, size_t length, size_t bytes) {
    FILE *file = open_file(path, "w");
    fwrite(start, 1, length, file);
    fclose(file);
    assert_int_equal(truncate(path, (off_t)bytes), 0);
}

TEST(layers_that_fit_singly_but_not_together) {
    const char *model = HEAD "inputs: {n0: 16384}\nnodes:\n";
    for (size_t i = 0; i <= nt_min_size(nt_memory_limit() >> 30, 1000); ++i)
        model = text_of("%s  n%zu: {op: dense, from: n%zu, units: 16384}\n", model, i + 1, i);
    assert_refused(model, NULL, NT_ERROR_MEMORY, "GB of memory, and the limit on this machine is");
    assert_little_was_touched();
}

TEST(widths_neurons_and_edges) {
    static const char *const cases[][2] = {
        {"{op: dense, from: x, units: 16777217}", "at most 16777216"},
        {"{op: dense, from: x, units: 16777216}", "2^31 weights"},
        {"{op: cfc, from: x, units: 32769}", "at most 32768"},
        {"{op: lif, generate: {neurons: 268435457}}", "at most 268435456"},
        {"{op: lif, generate: {neurons: 100000000, degree: 50}}", "4,000,000,000 edges"},
    };
    for (size_t i = 0; i < NT_COUNT(cases); ++i)
        assert_refused(text_of(HEAD "inputs: {x: 1000}\nnodes: {n: %s}\n", cases[i][0]), NULL,
                       NT_ERROR_MODEL, cases[i][1]);
    if (nt_memory_limit() < (size_t)100 << 30)
        assert_refused(network_model("generate: {neurons: 268435456, degree: 14}"), NULL,
                       NT_ERROR_MODEL, "this network needs 107 GB");
    assert_little_was_touched();
}

TEST(large_files) {
    nt_error error;
    write_sparse("m.yaml", HEAD, strlen(HEAD), (size_t)1 << 30);
    assert_null(nt_open("m.yaml", NULL, &error));
    assert_contains(error.message, "64 MiB");
    write_sparse("e.csv", "pre,post", 8, (size_t)257 << 30);
    assert_refused(network_model("edges: e.csv"), NULL, NT_ERROR_DATA, "256 GiB");
    write_sparse("c", "\2\0\0\0\0\0\0\0{}", 10, nt_memory_limit() + 1);
    assert_null(nt_snapshot_read("c", &error));
    assert_contains(error.message, "the limit on this machine");
    assert_little_was_touched();
}

TEST(a_file_that_unpacks_to_far_too_much) {
    char *rows = scratch(6, 100000);
    for (size_t i = 0; i < 600000; ++i)
        rows[i] = "1,2,3\n"[i % 6];
    gzFile file = gzopen("e.csv.gz", "w9");
    gzputs(file, "pre,post,weight\n");
    for (int i = 0; i < 100; ++i)
        gzwrite(file, rows, 600000);
    gzclose(file);
    assert_refused(network_model("edges: e.csv.gz"), NULL, NT_ERROR_DATA,
                   "over 300 times its size");
    assert_little_was_touched();
}

TEST_MAIN(cmocka_unit_test(layers_that_fit_singly_but_not_together),
          cmocka_unit_test(widths_neurons_and_edges), cmocka_unit_test(large_files),
          cmocka_unit_test(a_file_that_unpacks_to_far_too_much))
