/* A forecaster's features, and the past that it keeps for them. */
#ifndef NT_KERNELS_FORECAST_FEATURES_H
#define NT_KERNELS_FORECAST_FEATURES_H

#include "kernels/forecast/layout.h"

NT_BEGIN_C

#define NT_DESPIKER_YOUTH 32
#define NT_DESPIKER_HOLD 16
#define NT_DESPIKER_FADE (1.0 / 5000)

/* The despiker after `x`. It has held a value back if its `held` is not 0. */
NT_SHARED nt_despiker nt_despike(nt_despiker d, double x, double awake) {
    const double step = d.seen > 0 ? fabs(x - d.value) : 0;
    double limit = K(dlim,3) * d.peak;
    for (int held = 0; held < NT_DESPIKER_HOLD && held < d.held; ++held)
        limit *= 1.5;
    const bool judges = d.seen >= NT_DESPIKER_YOUTH && d.held < NT_DESPIKER_HOLD;
    const bool borne_out = K(bo,1) && d.held > 0 && fabs(x - d.suspect) < step / 2 && step <= K(bw,2) * (d.range.high - d.range.low);
    if (!isfinite(x) || (judges && step > limit && !borne_out)) {
        d.suspect = isfinite(x) ? x : d.value;
        d.held += 1;
        return d;
    }
    const nt_despiker passed = {x, nt_greater(step, d.peak * (1 - awake * NT_DESPIKER_FADE)), 0,
                                nt_lesser(d.seen + 1, NT_DESPIKER_YOUTH), x, {d.seen > 0 ? nt_lesser(d.range.low, x) : x, d.seen > 0 ? nt_greater(d.range.high, x) : x}};
    return passed;
}

NT_SHARED nt_despiker *nt_forecaster_stepped(const nt_forecaster *f) {
    return (nt_despiker *)(f->scratch + f->layout->stepped);
}

NT_SHARED void nt_forecaster_despike(const nt_forecaster *f, const float *x) {
    NT_ACROSS(i, 0, f->layout->inputs) {
        nt_despiker d = nt_forecaster_despikers(f)[i];
        d.seen = f->age ? d.seen : 0;
        nt_forecaster_stepped(f)[i] = nt_despike(d, x[i], nt_forecaster_status(f)->awake);
    }
    NT_SYNC_LANES();
}

/* The running sums as they were `back` ticks ago, for 1 or more. */
NT_SHARED double *nt_forecaster_sums(const nt_forecaster *f, uint32_t back) {
    return f->state + f->layout->sums + (f->tick - back) % NT_FORECAST_PAST * f->layout->inputs;
}

/* For each input its present value, and then each bin's mean less the next. Those from bin 2 on
 * leave a `gap`. Before a stream's start, its first value stands in. */
NT_SHARED void nt_forecaster_bin(const nt_forecaster *f, const nt_bins *bins, uint32_t gap, double *to) {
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
            const double mean = f->age ? (newer[i] - older[i]) / length : means[i];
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

/* The features that the last two stages start with: 1, the answer so far, two bins, and their
 * signs. */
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
        const double share = i < d ? K(sg0,0.01) : K(sg1,0.1);
        features[s->bounded_from + i] = nt_soft_sign(features[1 + m + i], share * share * variance[1 + m + i]);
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
        features[first_unit + i] = sum / sqrt(1 + sum * sum);
        if (K(prod,4) && i % (int)K(prod,4) == (int)K(prod,4)-1 ) { double o = standard[f->units[(i*7+3)%l->unit_count].features[0]]; features[first_unit + i] *= K(psat,1) ? o / sqrt(1 + o*o/K(psat,1)):o; }
        if (K(bump,0) && i % 2) features[first_unit + i] = 1/(1+sum*sum);
    }
    NT_ACROSS(i, 0, l->cube_lags * m) {
        const double z = standard[1 + i % m];
        features[first_unit + l->unit_count + i] = i < m || !f->age ? z * z * z : f->state[l->cubes + i - m];
    }
    NT_SYNC_LANES();
}

NT_SHARED void nt_forecaster_quick_features(const nt_forecaster *f) {
    const nt_forecast_stage *second = &f->layout->stages[NT_STAGE_NONLINEAR];
    const nt_forecast_stage *s = &f->layout->stages[NT_STAGE_QUICK];
    NT_ACROSS(j, 1, s->size) {
        f->scratch[s->features + j] = f->scratch[j <= f->layout->targets ? second->answers + j - 1 : second->features + j];
    }
    NT_SYNC_LANES();
}

/* Keeps what act has made of this tick's inputs. The sums start anew at each turn of their ring, so
 * that they stay exact. */
NT_SHARED void nt_forecaster_keep_inputs(const nt_forecaster *f) {
    const nt_forecast_layout *l = f->layout;
    const bool turns = f->tick % NT_FORECAST_PAST == 0;
    NT_ACROSS(i, 0, l->inputs) {
        const double x = (nt_forecaster_despikers(f)[i] = nt_forecaster_stepped(f)[i]).value;
        const double latest = nt_forecaster_sums(f, 1)[i];
        for (uint32_t back = 1; (turns || !f->age) && back < NT_FORECAST_PAST; ++back) {
            double *sum = &nt_forecaster_sums(f, back)[i];
            *sum = f->age ? *sum - latest : (1.0 - back) * x;
        }
        nt_forecaster_sums(f, 0)[i] = nt_forecaster_sums(f, 1)[i] + x;
    }
    const nt_forecast_stage *s = &l->stages[NT_STAGE_NONLINEAR];
    const uint32_t count = l->cube_lags * l->targets;
    NT_ACROSS(i, 0, count) {
        f->state[l->cubes + i] = f->scratch[s->features + s->size - count + i];
    }
}

NT_END_C

#endif
