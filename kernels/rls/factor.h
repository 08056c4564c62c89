/* The covariance of a least-squares fit, factored, and Bierman's update of it. All is f64.
 *
 * P = V D^-1 V^T, where V is upper triangular with ones on its diagonal. Feature 0 is the constant.
 * Column j of V takes from feature j all that the earlier ones explain. What is left is that
 * feature's innovation, and D[j] is the information in that direction: the weighted sum of its
 * squared innovations. So no offset or unit of a feature matters, rounding cannot make P
 * indefinite, and each direction can forget by itself. */
#ifndef NT_KERNELS_RLS_FACTOR_H
#define NT_KERNELS_RLS_FACTOR_H

#include "kernels/support/tasks.h"

NT_BEGIN_C

/* V is stored by columns, each from row 0 to the diagonal, and then zeros up to a multiple of this.
 * That layout is part of the checkpoint format. */
#define NT_FACTOR_ALIGN 8

/* Where a column starts. That of column n is the size of an n by n factor. */
NT_SHARED size_t nt_factor_column(size_t column) {
    const size_t blocks = column / NT_FACTOR_ALIGN;
    return NT_FACTOR_ALIGN * (blocks + 1) *
           (NT_FACTOR_ALIGN / 2 * blocks + column % NT_FACTOR_ALIGN);
}

/* The length of a column, which those of one block share. */
NT_SHARED size_t nt_factor_padded(size_t column) {
    return nt_round_up(column + 1, NT_FACTOR_ALIGN);
}

/* Every lane gets it. */
NT_SHARED double nt_factor_dot(const double *a, const double *b, uint32_t count) {
    double sum = 0;
    NT_ACROSS(i, 0, count) {
        sum += a[i] * b[i];
    }
    NT_SUM_LANES(sum);
    return sum;
}

/* Each feature's innovation. `features` start with the 1, and are padded like the last column. */
NT_SHARED void nt_factor_project(const double *factor, uint32_t n, const double *features,
                                 double *innovations) {
    for (uint32_t j = 0; j < n; ++j) {
        const double sum = nt_factor_dot(factor + nt_factor_column(j), features, j + 1);
        if (NT_LANE == 0)
            innovations[j] = sum;
    }
    NT_SYNC_LANES();
}

/* The leverage of some features, from so many of their innovations. Every lane gets it. */
NT_SHARED double nt_factor_leverage(const double *information, const double *innovations,
                                    uint32_t count) {
    double sum = 0;
    NT_ACROSS(j, 0, count) {
        sum += information[j] > 0 ? innovations[j] * innovations[j] / information[j] : 0;
    }
    NT_SUM_LANES(sum);
    return sum;
}

/* What one observation does to a column of V. Along each row, with `gain` starting at 0:
 *     V[j] += along * gain;   gain += weighted * (V[j] as it was)
 * The last `gain` of row i, over the observation's variance, is the Kalman gain of weight i. */
typedef struct nt_factor_change {
    double weighted;
    double along;
} nt_factor_change;

/* Adds an observation of that weight to D, and works out its `changes` to V. A direction with no
 * information takes no part. Returns the observation's variance. */
NT_SHARED double nt_factor_observe(double *information, uint32_t n, const double *innovations,
                                   double weight, nt_factor_change *changes) {
    double variance = 1 / weight;
    for (uint32_t first = 0; first < n; first += NT_LANE_STEP) {
        const uint32_t j = first + NT_LANE;
        const bool takes_part = j < n && information[j] > 0;
        const double innovation = takes_part ? innovations[j] : 0;
        const double weighted = takes_part ? innovation / information[j] : 0;
        const nt_factor_change change = {
            weighted, -innovation / nt_running_sum(&variance, weighted * innovation)};
        if (j >= n)
            continue;
        information[j] -= change.along * innovation;
        changes[j] = change;
    }
    return variance;
}

/* Works out a row of V after `changes`, from its diagonal on, and returns the row's `gain`. The new
 * row goes to `to[j]`, or with NULL back into `factor`. */
NT_SHARED double nt_factor_change_row(double *factor, uint32_t n, uint32_t row,
                                      const nt_factor_change *changes, double *to) {
    double gain = 0;
    for (uint32_t first = row; first < n; first += NT_LANE_STEP) {
        const uint32_t j = first + NT_LANE;
        double *place = factor + nt_factor_column(j < n ? j : row) + row;
        const double old = j < n ? *place : 0;
        const nt_factor_change change = changes[j < n ? j : row];
        const double before = nt_running_sum(&gain, change.weighted * old);
        if (j < n)
            *(to ? to + j : place) = old + change.along * before;
    }
    return gain;
}

/* Makes `changes` to every row, where those before column `first` are 0. It leaves each row's gain
 * in `gains`, which is padded like the last column. */
NT_SHARED void nt_factor_change_all(double *factor, uint32_t n, uint32_t first,
                                    const nt_factor_change *changes, double *gains) {
    NT_ACROSS(i, 0, n) {
        gains[i] = 0;
    }
    for (uint32_t j = first; j < n; ++j) {
        double *column = factor + nt_factor_column(j);
        const nt_factor_change change = changes[j];
        NT_ACROSS(i, 0, j + 1) {
            const double old = column[i];
            column[i] = old + change.along * gains[i];
            gains[i] += change.weighted * old;
        }
    }
    NT_SYNC_LANES();
}

NT_END_C

#endif
