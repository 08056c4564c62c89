/* What a forecaster makes of one target's labels and errors: whether the plant moves, how far to
 * trust a label, the spread, and the surprise. Times count labels. */
#ifndef NT_KERNELS_FORECAST_MONITOR_H
#define NT_KERNELS_FORECAST_MONITOR_H

#include "kernels/forecast/layout.h"

NT_BEGIN_C

#define NT_FORECAST_OLDEST 1e5 /* where the counts behind its means stop */
#define NT_NO_SPREAD 1e30
#define NT_MISSED_SHARE 0.05 /* of the labels, that should lie beyond two spreads */

NT_SHARED void nt_follow(double *mean, double value, double rate) {
    *mean += rate * (value - *mean);
}

/* The rate of a mean over so many of a channel's labels, or over all while it has fewer. */
NT_SHARED double nt_channel_rate(const nt_forecast_channel *c, double labels) {
    return 1 / nt_lesser(c->labels, labels);
}

NT_SHARED double nt_monitor_rate(const nt_forecast_monitor *m, double labels) {
    return 1 / nt_lesser(m->labels, labels);
}

NT_SHARED double nt_monitor_spread(const nt_forecast_monitor *m, double doubt) {
    return m->labels < 2
               ? NT_NO_SPREAD
               : exp(m->widening) * sqrt((m->quick_error + m->slow_error) / 2 + 2 * doubt);
}

/* A label that moves far more than all before it shows that those were a pause, as when a robot
 * starts parked. Returns how many times over they have been counted, or 1. */
NT_SHARED double nt_channel_novelty(nt_forecast_channel *c, double label) {
    const double square = (label - c->level) * (label - c->level);
    const double worth = 300 * (1 + c->waking * c->motion.usual / nt_greater(square, 1e-300));
    const double novelty = square > 0 ? nt_greater(c->waking / worth, 1) : 1;
    c->waking /= novelty;
    c->motion.usual *= novelty;
    return novelty;
}

/* Follows a label, and returns how awake the channel is. It sleeps when its labels have all but
 * stopped, or move little and only as noise does, by steps as large as their whole motion. */
NT_SHARED double nt_channel_wake(nt_forecast_channel *c, double label) {
    const double step = c->labels > 0 ? label - c->latest : 0;
    const nt_label_range point = {label, label};
    c->range = c->labels > 0 ? nt_range_join(c->range, point) : point;
    c->latest = label;
    c->labels += 1;
    nt_follow(&c->level, label, nt_channel_rate(c, 64));
    const double square = (label - c->level) * (label - c->level);
    nt_follow(&c->motion.recent, square, nt_channel_rate(c, 64));
    const double quick = nt_channel_rate(c, 16);
    nt_follow(&c->quick_level, label, quick);
    nt_follow(&c->quick_motion, (label - c->quick_level) * (label - c->quick_level), quick);
    nt_follow(&c->quick_step, step * step, quick);
    const double usual = c->motion.usual;
    const bool only_noise = c->quick_step > 0.9 * c->quick_motion && 20 * c->quick_motion < usual;
    const double moving =
        usual > 0 ? nt_greater(nt_lesser(1e4 * c->motion.recent / usual - 1, 1), 0) : 1;
    const double awake = only_noise ? 0 : moving;
    c->waking = nt_lesser(c->waking + awake, NT_FORECAST_OLDEST);
    nt_follow(&c->motion.usual, square, awake / c->waking);
    nt_follow(&c->mean, label, awake / c->waking);
    /* Smooth motion that goes on is no pause, however small beside some wild labels of the past. */
    const bool smooth =
        4 * c->quick_step < c->quick_motion && 8 * c->quick_motion > c->motion.recent;
    c->motion.usual *= awake < 1 && smooth ? 0.99 : 1;
    return awake;
}

/* An error beyond the peak so far counts as one at that peak would. */
NT_SHARED double nt_channel_trust(nt_forecast_channel *c, double error, double awake) {
    const double size = fabs(error);
    const double peak = c->peak_error;
    const bool young = c->labels <= 32 || peak == 0;
    c->peak_error =
        nt_greater(peak * (1 - awake / 2000), young ? size : nt_lesser(size, 1.1 * peak));
    return young || size <= peak ? 1 : peak * peak / (size * size);
}

/* A miss is known only a horizon later, so a longer one must be followed more slowly. */
NT_SHARED void nt_monitor_calibrate(nt_forecast_monitor *m, double error, double spread, double age,
                                    uint32_t horizon) {
    m->labels += 1;
    nt_follow(&m->quick_error, error * error, nt_monitor_rate(m, 4));
    nt_follow(&m->slow_error, error * error, nt_monitor_rate(m, nt_lesser(2000, 1 + age / 4)));
    const double missed = fabs(error) > 2 * spread;
    const double aim =
        NT_MISSED_SHARE - nt_lesser(10 / m->labels, 0.04); /* wider while it is young */
    m->widening = nt_greater(nt_lesser(m->widening + 0.5 * (missed - aim) / (horizon + 20), 1), -1);
}

/* Returns the recent square over the usual one, which a burst raises only so far. */
NT_SHARED double nt_trend_follow(nt_trend *t, double value, double recent_rate, double usual_rate,
                                 double cap) {
    nt_follow(&t->recent, value * value, recent_rate);
    nt_follow(&t->usual, t->usual > 0 ? nt_lesser(t->recent, cap * t->usual) : t->recent,
              usual_rate);
    return t->usual > 0 ? t->recent / t->usual : 1;
}

/* Returns the squared miss over the usual one. Livelier motion is harder to foresee, and is no
 * change of plant, so what the trivial answer's miss has grown by is left out. What is usual moves
 * only with `learning`. */
NT_SHARED double nt_monitor_notice(nt_forecast_monitor *m, double miss, double trivial_miss,
                                   double awake, double age, bool learning) {
    const double recent = awake * nt_monitor_rate(m, 32);
    const double usual = learning ? awake * nt_monitor_rate(m, nt_lesser(4000, 10 + age / 4)) : 0;
    const double grown =
        nt_trend_follow(&m->miss, miss, recent, usual, m->labels > 32 ? 9 : INFINITY);
    const double excused =
        nt_greater(nt_trend_follow(&m->trivial, trivial_miss, recent, usual, INFINITY), 1);
    nt_follow(&m->strain, grown / excused, awake * nt_monitor_rate(m, 100));
    return m->miss.usual > 0 ? miss * miss / (m->miss.usual * excused) : 0;
}

/* Evidence of a change builds up while misses are about twice their usual size, or more. For three
 * times that size it takes `patience`. */
NT_SHARED void nt_channel_weigh_evidence(nt_forecast_channel *c, double ratio, double awake,
                                         double patience) {
    const double sign = log(nt_lesser(nt_greater(ratio, 0.1), 100) / 1.3);
    c->evidence = nt_lesser(nt_greater(c->evidence + (awake * sign + awake - 1) / patience, 0), 2);
}

NT_SHARED void nt_score_add(nt_forecast_score *score, double label, double error, double known,
                            double spread) {
    const double off = label - score->mean;
    score->labels += 1;
    score->error += error * error;
    score->unchanged += (label - known) * (label - known);
    score->mean += off / score->labels;
    score->scatter += off * (label - score->mean);
    score->covered += fabs(error) <= 2 * spread;
}

NT_END_C

#endif
