/* What an rls node keeps between samples. Checkpoints hold each struct as it is, as f64. */
#ifndef NT_KERNELS_RLS_STATE_H
#define NT_KERNELS_RLS_STATE_H

#include "kernels/rls/factor.h"
#include "kernels/support/label_range.h"

NT_BEGIN_C

/* Channels whose labels come together share a factor, and are a group. All start in the first. */
typedef struct nt_rls_group {
    double samples; /* with forgetting */
    double drift;   /* of the scales upstream, as of its latest sample */
} nt_rls_group;

/* A group's directions; see factor.h. They lie in a tensor as so many rows of n, in this order. */
#define NT_RLS_DIRECTION_ROWS 4
typedef struct nt_rls_directions {
    double *information; /* 0 until its feature has varied */
    double *owed;        /* forgetting that is due, and waits for new information */
    double *power;       /* the recent mean of the squared innovation */
    double *ridge;       /* what the prior has added to its feature's information so far */
} nt_rls_directions;

typedef struct nt_rls_channel {
    nt_screen screen; /* of its labels */
    nt_label_range range;
    double peak_error;   /* fading, and slow to rise */
    double recent_error; /* a mean of squares */
    double usual_error;  /* the peak of that, slower still */
    double labels;       /* how many it has learned */
    double samples;      /* how many of its group's had a label for it, with forgetting */
    double group;
    double inherited; /* not 0: it had weights before its first label */
} nt_rls_channel;

typedef struct nt_rls_status {
    double splits; /* the groups in use, less one */
    double event;  /* not 0: the latest sample was wild in both its features and its labels */
} nt_rls_status;

/* Further factors get this much memory, or that of one. A snapshot copies them at one boundary. */
#define NT_RLS_SPARE_BYTES ((size_t)2 << 20)

/* How many groups a node with `n` features, the constant included, has room for. */
NT_SHARED size_t nt_rls_max_groups(size_t n, size_t outputs) {
    const size_t spare = NT_RLS_SPARE_BYTES / (nt_factor_column(n) * sizeof(double));
    return nt_min_size(outputs, 1 + nt_max_size(spare, 1));
}

NT_END_C

#endif
