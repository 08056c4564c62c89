/* Random draws by inverting a distribution, with the same bits on every back end. Each needs one
 * uniform number, so any draw can be made without those before it. */
#ifndef NT_KERNELS_CIRCUIT_DRAWS_H
#define NT_KERNELS_CIRCUIT_DRAWS_H

#include "kernels/support/exact_math.h"
#include "kernels/support/random.h"

/* Number `index` of the SplitMix64 sequence that starts at `key`. */
NT_SHARED uint64_t nt_random_at(uint64_t key, uint64_t index) {
    return nt_mix(nt_random_skip(key, index + 1));
}

/* Strictly between 0 and 1. */
NT_SHARED double nt_unit_of(uint32_t bits) {
    return ((double)bits + 0.5) * 0x1p-32;
}

/* For `p` strictly between 0 and 1, by Peter Acklam's rational fit, which is good to 1.2e-9. */
NT_SHARED double nt_normal_quantile(double p) {
    const double tail = p < 0.5 ? p : 1 - p;
    if (tail >= 0.02425) {
        const double q = p - 0.5;
        const double r = q * q;
        double top = -3.969683028665376e+01 * r + 2.209460984245205e+02;
        top = (top * r - 2.759285104469687e+02) * r + 1.383577518672690e+02;
        top = (top * r - 3.066479806614716e+01) * r + 2.506628277459239e+00;
        double bottom = -5.447609879822406e+01 * r + 1.615858368580409e+02;
        bottom = (bottom * r - 1.556989798598866e+02) * r + 6.680131188771972e+01;
        bottom = (bottom * r - 1.328068155288572e+01) * r + 1;
        return top * q / bottom;
    }
    const double q = sqrt(-2 * nt_exact_log(tail));
    double top = -7.784894002430293e-03 * q - 3.223964580411365e-01;
    top = (top * q - 2.400758277161838e+00) * q - 2.549732539343734e+00;
    top = (top * q + 4.374664141464968e+00) * q + 2.938163982698783e+00;
    double bottom = 7.784695709041462e-03 * q + 3.224671290700398e-01;
    bottom = ((bottom * q + 2.445134137142996e+00) * q + 3.754408661907416e+00) * q + 1;
    return (p < 0.5 ? top : -top) / bottom;
}

typedef enum nt_distribution_kind {
    NT_NORMAL,
    NT_LOG_NORMAL,
    NT_UNIFORM,
    NT_FIXED,
} nt_distribution_kind;

/* Only the quantiles from `first` to `first + span` are drawn, which is the same as drawing again
 * whatever falls outside `min` and `max`. */
typedef struct nt_distribution {
    nt_distribution_kind kind;
    double centre; /* these two are of the normal variate, or else of the value */
    double spread;
    double sign; /* of a log-normal value */
    double first;
    double span;
    double min;
    double max;
} nt_distribution;

NT_SHARED double nt_distribution_draw(const nt_distribution *d, uint32_t bits) {
    if (d->kind == NT_FIXED)
        return d->centre;
    const double p = d->first + d->span * nt_unit_of(bits);
    double value = d->centre + d->spread * (d->kind == NT_UNIFORM ? p : nt_normal_quantile(p));
    if (d->kind == NT_LOG_NORMAL)
        value = d->sign * nt_exact_exp(value);
    return nt_lesser(nt_greater(value, d->min), d->max);
}

/* ---- Poisson counts. A count is the number of thresholds that 31 random bits exceed. ---- */

#define NT_POISSON_TABULATED 48

/* From this mean on, the count follows from a normal variate, corrected for skew. */
#define NT_POISSON_LARGE 64

/* Hashes the 32-bit counters in `x`, a scalar or a vector, to 31 bits under a 64-bit key. */
#define NT_POISSON_HASH(x, key)                                                                    \
    do {                                                                                           \
        (x) = ((x) ^ (uint32_t)(key)) * 0x9e3779b1U;                                               \
        (x) = (((x) ^ (x) >> 16) + (uint32_t)((key) >> 32)) * 0x85ebca6bU;                         \
        (x) = ((x) ^ (x) >> 13) * 0xc2b2ae35U;                                                     \
        (x) = ((x) ^ (x) >> 16) >> 1;                                                              \
    } while (0)

NT_SHARED int32_t nt_poisson_threshold(double chance_of_no_more) {
    return (int32_t)nt_lesser(chance_of_no_more * 0x1p31, INT32_MAX);
}

NT_SHARED double nt_poisson_count(double mean, int32_t bits) {
    if (mean >= NT_POISSON_LARGE) {
        const double w = nt_normal_quantile(((double)bits + 0.5) * 0x1p-31);
        const double root = sqrt(mean);
        return floor(mean + root * w + (2 + w * w) / 6 - w * (2 + w * w) / (72 * root));
    }
    double chance = nt_exact_exp(-mean);
    double sum = chance;
    int32_t count = 0;
    while (bits > nt_poisson_threshold(sum)) {
        chance = chance * mean / ++count;
        sum += chance;
    }
    return count;
}

/* The first thresholds of one mean, which give nt_poisson_count's result sooner. A zeroed table has
 * none. */
typedef struct nt_poisson_table {
    uint32_t likely; /* enough for all but one draw in 2,000, where the table has room */
    uint32_t length;
    int32_t thresholds[NT_POISSON_TABULATED];
} nt_poisson_table;

/* Works out the likely thresholds, and at least `length`. */
static inline void nt_poisson_tabulate(nt_poisson_table *table, double mean, uint32_t length) {
    double chance = nt_exact_exp(-mean);
    double sum = 0;
    table->likely = table->length = 0;
    while (mean < NT_POISSON_TABULATED && table->length < NT_POISSON_TABULATED &&
           (sum < 0.9995 || table->length < length)) {
        table->likely += sum < 0.9995;
        sum += chance;
        table->thresholds[table->length++] = nt_poisson_threshold(sum);
        chance = chance * mean / table->length;
    }
}

NT_SHARED double nt_poisson_look_up(const nt_poisson_table *table, double mean, int32_t bits) {
    uint32_t count = 0;
    while (count < table->length && bits > table->thresholds[count])
        ++count;
    return count < table->length ? count : nt_poisson_count(mean, bits);
}

#endif
