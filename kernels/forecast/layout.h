/* Where a forecaster keeps things. There is one for each stream and horizon, and all is f64.
 *
 * It has three stages. Each fits what the stage before has missed, by least squares on ordered
 * features. The features up to a *cut* give an *expert*, and a mixer weighs those.
 *
 * Targets whose labels come together are a *group*, and share a status and each stage's factor.
 * All begin in the first group.
 *
 * Checkpoints hold its blocks as they are, so a change to them, or to the features, needs an
 * upgrade. */
#ifndef NT_KERNELS_FORECAST_LAYOUT_H
#define NT_KERNELS_FORECAST_LAYOUT_H

#include "kernels/forecast/despiker.h"
#include "kernels/rls/factor.h"

NT_BEGIN_C

enum {
    NT_STAGE_LINEAR,    /* on the inputs' pasts */
    NT_STAGE_NONLINEAR, /* on that answer, and functions of it and of the inputs */
    NT_STAGE_QUICK,     /* on few features, with a short memory */
    NT_FORECAST_STAGES
};

#define NT_FORECAST_EXPERTS 10 /* at most, with the fallback, which is the first */
#define NT_FORECAST_BINS 128   /* at most, of one input */
#define NT_FORECAST_PAST 512   /* ticks in the ring of sums: a power of 2 above every bin's end */
#define NT_UNIT_TERMS 3

/* ---- What is learned ---- */

/* Of one group. */
typedef struct nt_forecast_status {
    double age;        /* how many waking labels stand behind the fit */
    double samples;    /* how many stand behind the means and variances */
    double awake;      /* 0 while the labels stand still, and 1 while they move */
    double incomplete; /* for how many samples in a row some target has lacked its label */
    double discord;    /* rises with such samples, and falls with whole ones */
} nt_forecast_status;

/* A mean square over the latest ticks, and over many. */
typedef struct nt_trend {
    double recent;
    double usual;
} nt_trend;

typedef struct nt_forecast_channel {
    double group;
    nt_label_range range;
    double labels; /* how many it has had, */
    double waking; /* and how many of those were awake */
    double mean;

    double level;    /* the labels' recent mean, */
    nt_trend motion; /* and their squares about that */
    double quick_level;
    double quick_motion;
    double quick_step; /* the mean square from one label to the next */
    double latest;

    double peak_error;
    double evidence; /* that the plant has changed; above 1, the fit is being forgotten */
} nt_forecast_channel;

typedef struct nt_mixer {
    double weights[NT_FORECAST_EXPERTS];
    double products[NT_FORECAST_EXPERTS]
                   [NT_FORECAST_EXPERTS]; /* the mean of its experts' errors' */
} nt_mixer;

/* The rows of n that a group has for a stage's features, in this order. */
enum {
    NT_ROW_INFORMATION, /* 0 until the feature has varied */
    NT_ROW_RIDGE,       /* what is left of the prior in that */
    NT_ROW_MEAN,
    NT_ROW_VARIANCE,
    NT_FEATURE_ROWS
};

/* How its answers for one target have fared, as they were sent. */
typedef struct nt_forecast_score {
    double labels;
    double error;     /* these three are sums of squares, */
    double unchanged; /* this one of the label less the last that was known, */
    double scatter;   /* and this one about the mean */
    double mean;
    double covered; /* how many lay within two spreads */
} nt_forecast_score;

/* The same, of only the answers that this engine gave since it was opened or loaded. */
typedef struct nt_forecast_run_score {
    nt_forecast_score score;
    double ticks; /* until they reach the horizon, labels are for earlier answers */
} nt_forecast_run_score;

/* What it knows of one target's errors. This goes on while nothing is learned. */
typedef struct nt_forecast_monitor {
    nt_forecast_score score;
    nt_despiker despiker; /* of the labels */
    double labels;

    double quick_error; /* these two are mean squares, of the answers as they were sent */
    double slow_error;
    double widening; /* the log of a factor on the spread */

    nt_trend miss;    /* of the second stage's answer */
    nt_trend trivial; /* of the last label that was known */
    double strain;    /* the recent mean of how far the first has outgrown the second */
} nt_forecast_monitor;

/* ---- The layout ---- */

typedef struct nt_forecast_stage {
    uint32_t size; /* its features, with the constant */
    uint32_t cut_count;
    uint32_t cuts[NT_FORECAST_EXPERTS - 1];
    uint32_t bounded_from; /* the features from here to `bounded_end` lie within 1 of 0 */
    uint32_t bounded_end;
    size_t factor; /* these two in a group */
    size_t rows;
    size_t weights; /* these two in what is learned; [targets, size], on the innovations */
    size_t mixers;
    size_t features; /* these three in a record; the features are padded */
    size_t experts;  /* [targets, NT_FORECAST_EXPERTS] */
    size_t answers;  /* [targets] */
} nt_forecast_stage;

typedef struct nt_bins {
    uint32_t count;
    uint32_t edges[NT_FORECAST_BINS + 1]; /* in ticks back, from 0 */
} nt_bins;

/* A fixed random function of a few of the second stage's features. */
typedef struct nt_forecast_unit {
    uint32_t features[NT_UNIT_TERMS];
    float weights[NT_UNIT_TERMS];
    float offset;
    uint32_t factor; /* the feature that it is then multiplied by, or 0 */
} nt_forecast_unit;

/* Offsets and sizes count doubles. */
typedef struct nt_forecast_layout {
    uint32_t inputs;
    uint32_t targets;
    nt_bins long_bins;  /* of the first stage */
    nt_bins short_bins; /* of the second */
    uint32_t unit_count;
    uint32_t cube_lags;
    nt_forecast_stage stages[NT_FORECAST_STAGES];

    size_t channels; /* in what is learned, after the number of groups that have split off */
    size_t groups;
    size_t group_size; /* its status comes first */
    uint32_t most_groups;
    size_t learned_size;

    size_t despikers; /* in its past, after its `ticks_seen`: one for each input */
    size_t sums;      /* [NT_FORECAST_PAST, inputs]: the running sum of each input */
    size_t cubes;     /* [cube_lags, targets] */
    size_t past_size;

    size_t spreads; /* these three [targets] in a record, which has what a tick's label will need */
    size_t doubts;  /* the variance among the experts */
    size_t known;   /* the last label */
    size_t record_size;

    size_t standard; /* in a learner's scratch, after a record: these four [widest] */
    size_t innovations;
    size_t gains;
    size_t changes;
    size_t stepped; /* the inputs' despikers after this tick */
    size_t lessons; /* [targets] */
    size_t scratch_size;
} nt_forecast_layout;

/* What this tick's label is to one channel. */
typedef struct nt_forecast_lesson {
    double label;    /* NaN for none */
    double residual; /* what the stage in hand should have added to its base */
} nt_forecast_lesson;

/* One forecaster, at one tick. */
typedef struct nt_forecaster {
    const nt_forecast_layout *layout;
    const nt_forecast_unit *units;
    uint32_t horizon;
    uint32_t ticks_seen; /* of its stream, up to NT_DESPIKER_START */
    uint64_t tick;
    double longest_memory;
    double *learned;
    nt_forecast_monitor *monitors;
    double *past;
    double *scratch;
    uint32_t group; /* the one in hand */
} nt_forecaster;

/* Until then, the present inputs stand for all its past. */
NT_SHARED bool nt_forecaster_has_past(const nt_forecaster *f) {
    return f->ticks_seen >= NT_DESPIKER_START;
}

/* A checkpoint may hold any number. */
NT_SHARED uint32_t nt_forecast_group_index(const nt_forecast_layout *l, double index) {
    return index > 0 && index < l->most_groups ? (uint32_t)index : 0;
}

NT_SHARED uint32_t nt_forecaster_group_count(const nt_forecaster *f) {
    return 1 + nt_forecast_group_index(f->layout, f->learned[0]);
}

NT_SHARED nt_forecaster nt_forecaster_in_group(const nt_forecaster *f, uint32_t group) {
    nt_forecaster view = *f;
    view.group = group;
    return view;
}

NT_SHARED double *nt_forecaster_group(const nt_forecaster *f) {
    return f->learned + f->layout->groups + f->group * f->layout->group_size;
}

NT_SHARED nt_forecast_status *nt_forecaster_status(const nt_forecaster *f) {
    return (nt_forecast_status *)nt_forecaster_group(f);
}

NT_SHARED double *nt_forecaster_factor(const nt_forecaster *f, const nt_forecast_stage *s) {
    return nt_forecaster_group(f) + s->factor;
}

NT_SHARED nt_forecast_channel *nt_forecaster_channel(const nt_forecaster *f, uint32_t target) {
    return (nt_forecast_channel *)(f->learned + f->layout->channels) + target;
}

NT_SHARED bool nt_forecaster_has_in_group(const nt_forecaster *f, uint32_t target) {
    return nt_forecaster_channel(f, target)->group == f->group;
}

NT_SHARED nt_forecaster nt_forecaster_of_target(const nt_forecaster *f, uint32_t target) {
    return nt_forecaster_in_group(
        f, nt_forecast_group_index(f->layout, nt_forecaster_channel(f, target)->group));
}

NT_SHARED double *nt_forecaster_weights(const nt_forecaster *f, const nt_forecast_stage *s,
                                        uint32_t target) {
    return f->learned + s->weights + (size_t)target * s->size;
}

NT_SHARED double *nt_forecaster_row(const nt_forecaster *f, const nt_forecast_stage *s,
                                    uint32_t row) {
    return nt_forecaster_group(f) + s->rows + (size_t)row * s->size;
}

NT_SHARED nt_mixer *nt_forecaster_mixer(const nt_forecaster *f, const nt_forecast_stage *s,
                                        uint32_t target) {
    return (nt_mixer *)(f->learned + s->mixers) + target;
}

NT_SHARED nt_despiker *nt_forecaster_despikers(const nt_forecaster *f) {
    return (nt_despiker *)(f->past + f->layout->despikers);
}

NT_SHARED nt_forecast_lesson *nt_forecaster_lessons(const nt_forecaster *f) {
    return (nt_forecast_lesson *)(f->scratch + f->layout->lessons);
}

NT_END_C

#endif
