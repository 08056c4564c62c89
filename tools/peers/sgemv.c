/* Times one OpenBLAS sgemv over as many weights as configs/control.yaml has, at 1 kHz:
 * cc -O2 -I. tools/peers/sgemv.c -lopenblas && OPENBLAS_NUM_THREADS=1 ./a.out */
#include <cblas.h>
#include <stdio.h>
#include <stdlib.h>

#include "kernels/support/processor.h"

enum {
    ROWS = 128,
    COLUMNS = 21 + 128 + 7,
    TICKS = 3000
};

static int compare(const void *a, const void *b) {
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

int main(void) {
    static float weights[ROWS * COLUMNS];
    static float x[COLUMNS];
    static float y[ROWS];
    static int64_t times[TICKS];
    for (size_t i = 0; i < NT_COUNT(weights); ++i)
        x[i % COLUMNS] = weights[i] = (float)(i % 13) / 13;
    for (size_t tick = 0; tick < TICKS; ++tick) {
        int64_t start = nt_now_ns();
        cblas_sgemv(CblasRowMajor, CblasNoTrans, ROWS, COLUMNS, 1, weights, COLUMNS, x, 1, 0, y, 1);
        times[tick] = nt_now_ns() - start;
        while (nt_now_ns() < start + NT_MILLISECOND_NS)
            nt_spin_pause();
    }
    qsort(times, TICKS, sizeof *times, compare);
    const int64_t median = times[TICKS / 2];
    printf("OpenBLAS (%s): p50 %.2f us\n", openblas_get_corename(), (double)median / 1000);
    return 0;
}
