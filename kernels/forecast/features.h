/* A forecaster's features, and the past that it keeps for them. All groups share those, and the
 * first group's means and variances scale them. */
#ifndef NT_KERNELS_FORECAST_FEATURES_H
#define NT_KERNELS_FORECAST_FEATURES_H

#include "kernels/forecast/layout.h"

NT_BEGIN_C

NT_SHARED nt_despiker *nt_forecaster_stepped(const nt_forecaster *f) {
    return (nt_despiker *)(f->scratch + f->layout->stepped);
}

NT_SHARED void nt_forecaster_despike(const nt_forecaster *f, const float *x, size_t stride) {
    NT_ACROSS(i, 0, f->layout->inputs) {
        nt_despiker d = nt_forecaster_despikers(f)[i];
        d.seen = f->ticks_seen ? d.seen : 0;
        nt_forecaster_stepped(f)[i] = nt_despike(d, x[i * stride], nt_forecaster_status(f)->awake);
    }
    NT_SYNC_LANES();
}

/* The running sums as they were `back` ticks ago, for 1 or more. */
NT_SHARED double *nt_forecaster_sums(const nt_forecaster *f, uint32_t back) {
    return f->past + f->layout->sums + (f->tick - back) % NT_FORECAST_PAST * f->layout->inputs;
}

/* For each input its present value, and then each bin's mean less the next. Those from bin 2 on
 * leave a `gap`. Before a stream's start, its first value stands in. */
NT_SHARED void nt_forecaster_bin(const nt_forecaster *f, const nt_bins *bins, uint32_t gap,
                                 double *to) {
    const uint32_t d = f->layout->inputs;
    double *means = f->scratch + f->layout->gains;
    NT_ACROSS(i, 0, d) {
        to[i] = means[i] = nt_forecaster_stepped(f)[i].value;
    }
    for (uint32_t bin = 1; bin < bins->count; ++bin) {
        const double *newer = nt_forecaster_sums(f, bins->edges[bin]);
        const double *older = nt_forecaster_sums(f, bins->edges[bin + 1]);
        const double length = bins->edges[bin + 1] - bins->edges[bin];
        double *row = to + (size_t)bin * d + (bin < 2 ? 0 : gap);
        NT_ACROSS(i, 0, d) {
            const double mean =
                nt_forecaster_has_past(f) ? (newer[i] - older[i]) / length : means[i];
            row[i] = means[i] - mean;
            means[i] = mean;
        }
    }
    NT_SYNC_LANES();
}

NT_SHARED double nt_soft_sign(double value, double square_width) {
    const double square = value * value + square_width;
    return square > 0 ? value / sqrt(square) : 0;
}

/* In order: 1, the first stage's answer, two bins, their signs, the other bins, the units, and the
 * cubes of that answer at this tick and before. Signs are for friction, and cubes for a spring that
 * stiffens. */
NT_SHARED void nt_forecaster_second_features(const nt_forecaster *f) {
    const nt_forecast_layout *l = f->layout;
    const nt_forecast_stage *s = &l->stages[NT_STAGE_NONLINEAR];
    const uint32_t d = l->inputs;
    const uint32_t m = l->targets;
    const double *mean = nt_forecaster_row(f, s, NT_ROW_MEAN);
    const double *variance = nt_forecaster_row(f, s, NT_ROW_VARIANCE);
    double *features = f->scratch + s->features;
    double *standard = f->scratch + l->standard;
    NT_ACROSS(k, 0, m) {
        features[1 + k] = f->scratch[l->stages[NT_STAGE_LINEAR].answers + k];
    }
    nt_forecaster_bin(f, &l->short_bins, 2 * d, features + 1 + m);
    NT_ACROSS(i, 0, 2 * d) {
        const double share = i < d ? 0.01 : 0.1;
        features[s->bounded_from + i] =
            nt_soft_sign(features[1 + m + i], share * share * variance[1 + m + i]);
    }
    const uint32_t first_unit = s->bounded_end + (l->short_bins.count - 2) * d;
    NT_SYNC_LANES();
    NT_ACROSS(j, 1, first_unit) {
        const double z = variance[j] > 0 ? (features[j] - mean[j]) / sqrt(variance[j]) : 0;
        standard[j] = nt_greater(nt_lesser(z, 6), -6);
    }
    NT_SYNC_LANES();
    NT_ACROSS(i, 0, l->unit_count) {
        const nt_forecast_unit *unit = &f->units[i];
        double sum = unit->offset;
        for (uint32_t term = 0; term < NT_UNIT_TERMS; ++term)
            sum += unit->weights[term] * standard[unit->features[term]];
        const double other = unit->factor ? standard[unit->factor] : 1;
        const double squares = (1 + sum * sum) * (unit->factor ? 1 + other * other : 1);
        features[first_unit + i] = sum * other / sqrt(squares);
    }
    NT_ACROSS(i, 0, l->cube_lags * m) {
        const double z = standard[1 + i % m];
        features[first_unit + l->unit_count + i] =
            i < m || !nt_forecaster_has_past(f) ? z * z * z : f->past[l->cubes + i - m];
    }
    NT_SYNC_LANES();
}

/* Those up to the signs, with the second stage's answer for the first's. */
NT_SHARED void nt_forecaster_quick_features(const nt_forecaster *f) {
    const nt_forecast_stage *second = &f->layout->stages[NT_STAGE_NONLINEAR];
    const nt_forecast_stage *s = &f->layout->stages[NT_STAGE_QUICK];
    NT_ACROSS(j, 1, s->size) {
        f->scratch[s->features + j] =
            f->scratch[j <= f->layout->targets ? second->answers + j - 1 : second->features + j];
    }
    NT_SYNC_LANES();
}

/* Keeps what act has made of this tick's inputs. The sums start anew at each turn of their ring, so
 * that they stay exact. Returns how many inputs were held back. */
NT_SHARED uint32_t nt_forecaster_keep_inputs(const nt_forecaster *f) {
    const nt_forecast_layout *l = f->layout;
    const bool turns = f->tick % NT_FORECAST_PAST == 0;
    uint32_t held = 0;
    NT_ACROSS(i, 0, l->inputs) {
        const double x = (nt_forecaster_despikers(f)[i] = nt_forecaster_stepped(f)[i]).value;
        held += nt_forecaster_stepped(f)[i].held > 0;
        const double latest = nt_forecaster_sums(f, 1)[i];
        for (uint32_t back = 1; (turns || !nt_forecaster_has_past(f)) && back < NT_FORECAST_PAST;
             ++back) {
            double *sum = &nt_forecaster_sums(f, back)[i];
            *sum = nt_forecaster_has_past(f) ? *sum - latest : (1.0 - back) * x;
        }
        nt_forecaster_sums(f, 0)[i] = nt_forecaster_sums(f, 1)[i] + x;
    }
    if (NT_LANE == 0)
        f->past[0] = nt_lesser(f->ticks_seen + 1, NT_DESPIKER_START);
    const nt_forecast_stage *s = &l->stages[NT_STAGE_NONLINEAR];
    const uint32_t count = l->cube_lags * l->targets;
    NT_ACROSS(i, 0, count) {
        f->past[l->cubes + i] = f->scratch[s->features + s->size - count + i];
    }
    NT_SUM_LANES(held);
    return held;
}

NT_END_C

#endif
