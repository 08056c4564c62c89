/* The arguments that the kernels of one rls sample share, and how to find things in them. */
#ifndef NT_KERNELS_RLS_SAMPLE_H
#define NT_KERNELS_RLS_SAMPLE_H

#include "kernels/rls/state.h"
#include "kernels/support/clock.h"
#include "kernels/support/easing.h"

NT_BEGIN_C

#define NT_RLS_RECENT 256 /* the samples in a recent mean */

typedef struct nt_rls_settings {
    double min_information; /* 1 / prior, or 0 */
    double rate;            /* 1 - forgetting */
} nt_rls_settings;

/* A sample makes up to two observations: its own, and one that adds to a feature's ridge. */
enum {
    NT_RLS_SAMPLE,
    NT_RLS_RIDGE,
    NT_RLS_OBSERVATIONS
};

/* What this sample is to one channel. */
typedef struct nt_rls_lesson {
    double answer;   /* of today's weights, unbounded */
    double error;    /* 0 with no label */
    double doubting; /* these two: the squared error that a direction must explain, to be so */
    double contradicting;
    double steps[NT_RLS_OBSERVATIONS]; /* what the weights move by, times each row's gain */
    uint32_t group;
    bool labelled;
    bool wild; /* its label is */
} nt_rls_lesson;

/* What `rls_update` is to do for one group. */
typedef struct nt_rls_orders {
    uint32_t observations;
    uint32_t splits_to; /* the group that gets a copy of the factor, or 0 */
} nt_rls_orders;

/* The drift of one node upstream; see moments.h. */
typedef struct nt_rls_drift {
    const double *parts;
    size_t count;
} nt_rls_drift;

/* What the live node was asked, if a copy learns for it from other inputs. */
typedef struct nt_rls_asked {
    nt_easing *easing; /* [streams, easing_stride], or NULL if it is not so */
    uint32_t easing_stride;
    float *features;     /* [streams, size] */
    double *innovations; /* these two are as a sample's, and `rls_project` fills them */
    nt_rls_lesson *lessons;
} nt_rls_asked;

/* What only `rls_weigh` needs. It lies in a table, since a GPU's chain has little room for a link's
 * arguments. */
typedef struct nt_rls_weighing {
    uint32_t streams;
    uint32_t filling; /* the ticks for which a history upstream may repeat its first value */
    uint32_t drift_count;
    const nt_rls_drift *drifts;
    const nt_rls_settings *settings;
    const float *sent;      /* [streams, outputs]: this tick's answers */
    nt_label_range *ranges; /* [outputs] */
    double *directions;     /* [G, NT_RLS_DIRECTION_ROWS, n] */
    nt_rls_group *groups;   /* [G] */
    double *pulls;          /* [outputs, n]: the recent mean of the error times each innovation */
    nt_screen *screens;     /* [size] */
    double *excesses;       /* [size]: see nt_screen_judge */
    double *sizes;          /* [n]: the square of each feature's reach; 0 for the constant */
    double *urges;          /* [n]: see nt_rls_weigh_errors */
    uint32_t *clipped;      /* in the frame */
    uint32_t *outliers;     /* likewise, for each stream */
    nt_rls_asked asked;
} nt_rls_weighing;

/* With n = size + 1, and G = max_groups. */
typedef struct nt_rls_sample_arguments {
    uint32_t size;
    uint32_t outputs;
    uint32_t max_groups;
    uint32_t stream;
    uint32_t horizon;
    const nt_clock *clock;
    nt_ring features;
    const float *labels;      /* [streams, outputs] */
    double *weight;           /* [outputs, n] */
    double *factors;          /* [G] */
    nt_rls_channel *channels; /* [outputs] */
    nt_rls_status *status;
    double *innovations;       /* [G, n], and room for a padded column */
    nt_factor_change *changes; /* [G, NT_RLS_OBSERVATIONS, n] */
    nt_rls_lesson *lessons;    /* [outputs] */
    nt_rls_orders *orders;     /* [G] */
    const nt_rls_weighing *weighing;
} nt_rls_sample_arguments;

/* The arguments with which `rls_project` takes the question in the sample's place. */
NT_SHARED nt_rls_sample_arguments nt_rls_question(const nt_rls_sample_arguments *a,
                                                  const nt_rls_asked *asked) {
    const nt_ring features = {asked->features, 1, 0};
    nt_rls_sample_arguments question = *a;
    question.features = features;
    question.horizon = 0;
    question.innovations = asked->innovations;
    question.lessons = asked->lessons;
    return question;
}

NT_SHARED const float *nt_rls_features(const nt_rls_sample_arguments *a) {
    return nt_ring_row(a->features, a->clock->tick, a->horizon) + (size_t)a->stream * a->size;
}

NT_SHARED const float *nt_rls_labels(const nt_rls_sample_arguments *a) {
    return a->labels + (size_t)a->stream * a->outputs;
}

NT_SHARED bool nt_rls_has_sample(const nt_rls_sample_arguments *a) {
    bool labelled = false;
    for (size_t out = 0; !labelled && out < a->outputs; ++out)
        labelled = isfinite(nt_rls_labels(a)[out]);
    return labelled && nt_clock_teaches(a->clock, a->stream, a->horizon);
}

/* A host can write anything into a tensor, so a number from one is checked before it indexes. */
NT_SHARED uint32_t nt_rls_index(double number, uint32_t count) {
    return number >= 0 && number < count ? (uint32_t)number : 0;
}

NT_SHARED uint32_t nt_rls_groups_in_use(const nt_rls_sample_arguments *a) {
    return 1 + nt_rls_index(a->status->splits, a->max_groups);
}

NT_SHARED double *nt_rls_factor(const nt_rls_sample_arguments *a, uint32_t group) {
    return a->factors + group * nt_factor_column(a->size + 1);
}

NT_SHARED nt_rls_directions nt_rls_directions_of(const nt_rls_sample_arguments *a, uint32_t group) {
    const size_t n = a->size + 1;
    double *first = a->weighing->directions + n * group * NT_RLS_DIRECTION_ROWS;
    const nt_rls_directions rows = {first, first + n, first + 2 * n, first + 3 * n};
    return rows;
}

NT_SHARED double *nt_rls_innovations(const nt_rls_sample_arguments *a, uint32_t group) {
    return a->innovations + (size_t)group * (a->size + 1);
}

NT_SHARED bool nt_rls_teaches(const nt_rls_lesson *lesson, uint32_t group) {
    return lesson->labelled && lesson->group == group;
}

NT_SHARED nt_factor_change *nt_rls_changes(const nt_rls_sample_arguments *a, uint32_t group,
                                           uint32_t observation) {
    return a->changes + ((size_t)group * NT_RLS_OBSERVATIONS + observation) * (a->size + 1);
}

/* The constant is a factor's first feature, and a channel's last weight. */
NT_SHARED double *nt_rls_weight(const nt_rls_sample_arguments *a, size_t out, uint32_t feature) {
    return a->weight + out * (a->size + 1) + (feature ? feature - 1 : a->size);
}

NT_END_C

#endif
