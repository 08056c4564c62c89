/* The order of the features is that in which they are worth having. */
#include "kernels/forecast/sizes.h"

#include "kernels/support/random.h"

#define MOST_GROUPS 32
#define GROUPS_BYTES 64e6 /* what all of a node's forecasters may hold ready for splitting */

#define DOUBLES(type) (sizeof(type) / sizeof(double))

static uint32_t within(double count, uint32_t least, uint32_t most) {
    return (uint32_t)nt_greater(nt_lesser(count, most), least);
}

static double fill_edges(nt_bins *bins, double growth) {
    double edge = 0;
    for (uint32_t i = 1; i <= bins->count; ++i) {
        edge += nt_greater(1, growth * edge);
        bins->edges[i] = (uint32_t)nt_lesser(edge, NT_FORECAST_PAST - 1);
    }
    return edge;
}

/* The first are one tick long, and the later ones grow by the least share that reaches `span`. */
static nt_bins make_bins(uint32_t count, double span) {
    nt_bins bins = {.count = count};
    double low = 0;
    double high = span;
    for (int round = 0; round < 60; ++round)
        *(fill_edges(&bins, (low + high) / 2) >= span ? &high : &low) = (low + high) / 2;
    fill_edges(&bins, high);
    return bins;
}

static size_t take(size_t *size, size_t count) {
    const size_t start = *size;
    *size += nt_round_up(count, NT_FACTOR_ALIGN);
    return start;
}

static void cut(nt_forecast_stage *s) {
    if (!s->cut_count || s->cuts[s->cut_count - 1] < s->size)
        s->cuts[s->cut_count++] = s->size;
}

static void choose_features(nt_forecast_layout *l, double breadth) {
    const uint32_t d = l->inputs;
    const uint32_t m = l->targets;
    l->long_bins = make_bins(within(192 * breadth / d, breadth < 1 ? 2 : 4, NT_FORECAST_BINS), 256);
    const uint32_t count = within(32 * breadth / d, breadth < 1 ? 2 : 3, 12);
    l->short_bins = make_bins(count, nt_lesser(128, 1 << count));
    l->unit_count = within(128 * breadth, 0, 4096);
    l->cube_lags = m > 4 ? 0 : within(64 * nt_lesser(breadth, 1) / m, 0, 64);

    nt_forecast_stage *s = &l->stages[NT_STAGE_LINEAR];
    for (uint32_t bins = 1; s->size < 1 + d * l->long_bins.count; bins *= 2) {
        s->size = 1 + d * (uint32_t)nt_min_size(bins, l->long_bins.count);
        cut(s);
    }
    for (s = &l->stages[NT_STAGE_NONLINEAR]; s < l->stages + NT_FORECAST_STAGES; ++s) {
        const bool quick = s == &l->stages[NT_STAGE_QUICK];
        s->size += 1;
        if (quick)
            cut(s);
        s->size += m;
        if (quick)
            cut(s);
        s->size += d;
        cut(s);
        s->size += d;
        s->bounded_from = s->size;
        s->size += 2 * d;
        s->bounded_end = s->size;
        cut(s);
    }
    s = &l->stages[NT_STAGE_NONLINEAR];
    s->size += (count - 2) * d;
    cut(s);
    s->size += l->unit_count / 3;
    cut(s);
    s->size += l->unit_count - l->unit_count / 3;
    cut(s);
    s->size += l->cube_lags * m;
    cut(s);
}

void nt_forecast_lay_out(nt_forecast_layout *l, uint32_t inputs, uint32_t targets, double breadth,
                         size_t forecasters) {
    *l = (nt_forecast_layout){.inputs = inputs, .targets = targets};
    choose_features(l, breadth);
    take(&l->learned_size, 1);
    take(&l->group_size, DOUBLES(nt_forecast_status));
    l->channels = take(&l->learned_size, targets * DOUBLES(nt_forecast_channel));
    size_t widest = 0;
    for (nt_forecast_stage *s = l->stages; s < l->stages + NT_FORECAST_STAGES; ++s) {
        s->factor = take(&l->group_size, nt_factor_column(s->size));
        s->rows = take(&l->group_size, (size_t)NT_FEATURE_ROWS * s->size);
        s->weights = take(&l->learned_size, (size_t)targets * s->size);
        s->mixers = take(&l->learned_size, targets * DOUBLES(nt_mixer));
        s->features = take(&l->record_size, s->size);
        s->experts = take(&l->record_size, (size_t)targets * NT_FORECAST_EXPERTS);
        s->answers = take(&l->record_size, targets);
        widest = nt_max_size(widest, s->size);
    }
    const double spare =
        GROUPS_BYTES / sizeof(double) / (double)forecasters / (double)l->group_size;
    l->most_groups = within(nt_lesser(1 + spare, targets), 1, MOST_GROUPS);
    l->groups = take(&l->learned_size, l->most_groups * l->group_size);
    l->spreads = take(&l->record_size, targets);
    l->doubts = take(&l->record_size, targets);
    l->known = take(&l->record_size, targets);

    take(&l->past_size, 1);
    l->despikers = take(&l->past_size, inputs * DOUBLES(nt_despiker));
    l->sums = take(&l->past_size, (size_t)NT_FORECAST_PAST * inputs);
    l->cubes = take(&l->past_size, (size_t)l->cube_lags * targets);

    l->scratch_size = l->record_size;
    l->standard = take(&l->scratch_size, widest);
    l->innovations = take(&l->scratch_size, widest);
    l->gains = take(&l->scratch_size, widest);
    l->changes = take(&l->scratch_size, widest * DOUBLES(nt_factor_change));
    l->stepped = take(&l->scratch_size, inputs * DOUBLES(nt_despiker));
    l->lessons = take(&l->scratch_size, targets * DOUBLES(nt_forecast_lesson));
}

/* Near enough to normal, and the same bits on every machine. */
static double draw_normal(uint64_t *seed) {
    double sum = -6;
    for (int i = 0; i < 12; ++i)
        sum += nt_random_unit(seed);
    return sum;
}

/* The first stage's answer and an input's newest bin have the same odds, and bin j 1 / (1 + j) of
 * those. */
static uint32_t draw_feature(const nt_forecast_layout *l, uint64_t *seed) {
    double odds = l->targets;
    for (uint32_t bin = 0; bin < l->short_bins.count; ++bin)
        odds += l->inputs / (1.0 + bin);
    double at = nt_random_unit(seed) * odds;
    if (at < l->targets)
        return 1 + (uint32_t)at;
    at -= l->targets;
    uint32_t bin = 0;
    for (; bin + 1 < l->short_bins.count && at * (1 + bin) >= l->inputs; ++bin)
        at -= l->inputs / (1.0 + bin);
    const uint32_t input = within(at * (1 + bin), 0, l->inputs - 1);
    return 1 + l->targets + (bin < 2 ? bin : bin + 2) * l->inputs + input;
}

/* They take turns at having 1, 2 and 3 terms, at three steepnesses, and every fourth at being a
 * product. */
void nt_forecast_draw_units(const nt_forecast_layout *layout, nt_forecast_unit *units) {
    static const double steepness[] = {1 / 1.5, 1, 1.5};
    uint64_t seed = 1;
    for (uint32_t i = 0; i < layout->unit_count; ++i) {
        double weights[NT_UNIT_TERMS] = {0};
        double square = 0;
        for (uint32_t term = 0; term < NT_UNIT_TERMS; ++term) {
            units[i].features[term] = draw_feature(layout, &seed);
            weights[term] = term <= i % NT_UNIT_TERMS ? draw_normal(&seed) : 0;
            square += weights[term] * weights[term];
        }
        const double scale = steepness[i / NT_UNIT_TERMS % NT_COUNT(steepness)] / sqrt(square);
        for (uint32_t term = 0; term < NT_UNIT_TERMS; ++term)
            units[i].weights[term] = (float)(scale * weights[term]);
        units[i].offset = (float)(0.7 * draw_normal(&seed));
        units[i].factor = i % 4 == 3 ? draw_feature(layout, &seed) : 0;
    }
}

double nt_forecast_cost_ns(const nt_forecast_layout *layout) {
    double ns = 0;
    for (const nt_forecast_stage *s = layout->stages; s < layout->stages + NT_FORECAST_STAGES; ++s)
        ns += 0.25 * (double)nt_factor_column(s->size) + (12 + 2.0 * layout->targets) * s->size +
              100.0 * layout->targets;
    return ns;
}

void nt_forecast_start(const nt_forecast_layout *layout, double *learned) {
    const nt_forecaster f = {.layout = layout, .learned = learned};
    for (const nt_forecast_stage *s = layout->stages; s < layout->stages + NT_FORECAST_STAGES;
         ++s) {
        for (size_t j = 0; j < s->size; ++j)
            nt_forecaster_factor(&f, s)[nt_factor_column(j) + j] = 1;
        for (uint32_t target = 0; target < layout->targets; ++target)
            nt_forecaster_mixer(&f, s, target)->weights[0] = 1;
    }
}
