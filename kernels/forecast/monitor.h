/* What a forecaster makes of its labels and errors: whether the plant moves, how far to trust a
 * label, the spread, and the surprise. */
#ifndef NT_KERNELS_FORECAST_MONITOR_H
#define NT_KERNELS_FORECAST_MONITOR_H

#include "kernels/forecast/layout.h"

NT_BEGIN_C

#define NT_NO_SPREAD 1e30

NT_SHARED void nt_follow(double *mean, double value, double rate) {
    *mean += rate * (value - *mean);
}

NT_SHARED double nt_channel_spread(const nt_forecast_channel *c, double doubt) {
    return c->labels < 2 ? NT_NO_SPREAD : exp(c->widening) * sqrt(K(wq,0.5)*c->quick_error + K(ws,0.5)*c->slow_error + K(wd,0.75)*doubt);
}

NT_SHARED double nt_channel_surprise(const nt_forecast_channel *c) {
    return c->usual_miss > 0 && c->e > 0 ? sqrt(c->recent_miss / c->usual_miss / nt_greater(1, c->d/c->e)) : 0;
}

/* Follows the labels, and returns how awake they are. */
NT_SHARED double nt_channel_wake(nt_forecast_channel *c, double label) {
    const nt_label_range point = {label, label};
    c->range = nt_range_join(c->range, point);
    c->labels += 1;
    const double slow = 1 / nt_lesser(c->labels, 64);
    const double quick = 1 / nt_lesser(c->labels, K(qw,16));
    const double step = c->labels > 1 ? label - c->b : 0;
    c->b = label;
    nt_follow(&c->level, label, slow);
    nt_follow(&c->h, label, quick);
    const double square = (label - c->level) * (label - c->level);
    nt_follow(&c->motion, square, slow);
    nt_follow(&c->i, (label - c->h) * (label - c->h), quick);
    nt_follow(&c->c, step * step, quick);
    const bool only_noise = c->c > K(white,0.9) * c->i && K(wake2,20) * c->i < c->usual_motion;
    const double awake = only_noise ? 0 : c->usual_motion > 0 ? nt_greater(nt_lesser(K(wake,1e4) * c->motion / c->usual_motion - 1, 1), 0) : 1;
    c->a = nt_lesser(c->a + (K(wakeonly,1) ? awake : 1), 1e5);
    nt_follow(&c->usual_motion, square, (K(wakeonly,1) ? awake : 1) / c->a);
    return awake;
}

NT_SHARED double nt_channel_trust(nt_forecast_channel *c, double error, double awake) {
    const double size = fabs(error);
    const double peak = c->peak_error;
    const bool young = c->labels <= 32 || peak == 0;
    c->peak_error = nt_greater(peak * (1 - awake / 2000), young ? size : nt_lesser(size, 1.1 * peak));
    return young || size <= K(trust,1) * peak ? 1 : K(trust,1)*K(trust,1) * peak * peak / (size * size);
}

NT_SHARED void nt_channel_calibrate(nt_forecast_channel *c, double error, double spread, double age, uint32_t horizon) {
    nt_follow(&c->quick_error, error * error, 1 / nt_lesser(c->labels, K(qn,8)));
    nt_follow(&c->slow_error, error * error, 1 / nt_lesser(K(sn,2000), 1 + age / 4));
    const double missed = fabs(error) > 2 * spread;
    c->widening = nt_greater(nt_lesser(c->widening + K(qrate,0.2) * (missed - K(miss,0.04)) / (horizon + 20), K(qhi,2)), K(qlo,-0.35));
}

/* Returns the recent squared miss over the usual one. */
NT_SHARED double nt_channel_notice(nt_forecast_channel *c, double miss, double awake, double rate) {
    nt_follow(&c->recent_miss, miss * miss, awake / nt_lesser(c->labels, K(recent,100)));
    nt_follow(&c->j, miss*miss, 1 / nt_lesser(c->labels, K(sw,32)));
    c->k = c->labels < K(sy,100) ? c->j : nt_greater(c->k * (1 - awake * rate*K(sf,0.3)), nt_lesser(c->j, c->k * (1 + K(sr,0.01))));
    nt_follow(&c->usual_miss, c->usual_miss > 0 && c->labels > 32 ? nt_lesser(c->recent_miss, K(cap,9) * c->usual_miss) : c->recent_miss, rate);
    return c->usual_miss > 0 ? c->recent_miss / c->usual_miss : 0;
}

NT_END_C

#endif
