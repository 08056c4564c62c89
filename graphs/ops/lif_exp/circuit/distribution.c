/* op: lif_exp. Reads the distribution of a weight, a delay or a first voltage. */
#include "graphs/ops/lif_exp/circuit/node.h"

/* Quantiles nearer than this to 0 or 1 are never drawn. */
#define FAR_TAIL 0x1p-40

/* The quantile at which the normal variate is `z`. */
static double normal_share_below(double z) {
    double low = FAR_TAIL;
    double high = 1 - FAR_TAIL;
    for (int round = 0; round < 60; ++round) {
        const double middle = (low + high) / 2;
        *(nt_normal_quantile(middle) < z ? &low : &high) = middle;
    }
    return low;
}

static double share_below(const nt_distribution *d, double value) {
    if (d->kind == NT_LOG_NORMAL) {
        const double size = nt_lesser(d->sign * value, DBL_MAX);
        value = size >= DBL_MIN ? nt_exact_log(size) : -HUGE_VAL;
    }
    return normal_share_below((value - d->centre) / d->spread);
}

static bool shape_bell(const nt_value *key, double mean, double sd, nt_distribution *d,
                       nt_failure *failure) {
    d->centre = mean;
    d->spread = sd;
    if (d->kind == NT_LOG_NORMAL) {
        if (!(fabs(mean) > 1e-100 * sd))
            return nt_fail_model(failure, &key->place, "a lognormal 'mean' cannot be 0");
        const double variance = nt_exact_log(1 + sd * sd / (mean * mean));
        d->sign = mean < 0 ? -1 : 1;
        d->centre = nt_exact_log(fabs(mean)) - variance / 2;
        d->spread = sqrt(variance);
    }
    const double ends[] = {share_below(d, d->min), share_below(d, d->max)};
    d->first = fmin(ends[0], ends[1]);
    d->span = fabs(ends[1] - ends[0]);
    return d->span > 1e-6 ||
           nt_fail_model(failure, &key->place,
                         "next to none of this distribution lies between its 'min' and 'max'");
}

bool nt_circuit_read_distribution(const nt_value *key, double scale, nt_interval natural,
                                  nt_distribution *d, nt_failure *failure) {
    const nt_distribution_config *c = key->data;
    const nt_distribution_kind unsaid = c->mean.given ? NT_NORMAL : NT_UNIFORM;
    *d = (nt_distribution){
        .kind = c->distribution.given ? (nt_distribution_kind)c->distribution.integer : unsaid,
        .span = 1,
        .min = c->min.given ? c->min.number * scale : natural.min,
        .max = c->max.given ? c->max.number * scale : natural.max};
    const bool has_ends = c->min.given && c->max.given;
    if (d->kind == NT_UNIFORM ? !has_ends || c->mean.given || c->sd.given : !c->mean.given)
        return nt_fail_model(failure, &key->place,
                             "give a value; or 'mean' and 'sd' for a normal or lognormal "
                             "distribution; or just 'min' and 'max' for a uniform one");
    if (d->min > d->max)
        return nt_fail_model(failure, &key->place, "'min' is above 'max'");
    if (d->kind == NT_UNIFORM) {
        d->centre = d->min;
        d->spread = d->max - d->min;
        return true;
    }
    const double mean = c->mean.number * scale;
    if (c->sd.number > 0)
        return shape_bell(key, mean, c->sd.number * scale, d, failure);
    d->kind = NT_FIXED;
    d->centre = mean;
    return ((!c->min.given || mean >= d->min) && (!c->max.given || mean <= d->max)) ||
           nt_fail_model(failure, &key->place, "'mean' is not between 'min' and 'max'");
}

nt_interval nt_distribution_reach(const nt_distribution *d) {
    const double first = nt_distribution_draw(d, 0);
    const double last = nt_distribution_draw(d, UINT32_MAX);
    return (nt_interval){fmin(first, last), fmax(first, last)};
}

double nt_distribution_mean(const nt_distribution *d, bool of_sizes) {
    const uint32_t points = d->kind == NT_FIXED ? 1 : 1024;
    double sum = 0;
    for (uint32_t k = 0; k < points; ++k) {
        const double value = nt_distribution_draw(d, (2 * k + 1) << 21);
        sum += of_sizes ? fabs(value) : value;
    }
    return sum / points;
}
