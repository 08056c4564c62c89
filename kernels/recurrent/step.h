/* One step of an LSTM or a GRU, forward and backward. The products with the weights are left to
 * kernels/dense. An array is [streams, units], unless its comment gives another shape. */
#ifndef NT_KERNELS_RECURRENT_STEP_H
#define NT_KERNELS_RECURRENT_STEP_H

#include "kernels/elementwise/functions.h"
#include "kernels/support/clock.h"
#include "kernels/support/tasks.h"

NT_BEGIN_C

typedef struct nt_recurrent_arguments {
    uint32_t streams;
    uint32_t units;
    const nt_stream_clock *clocks; /* a stream of age 0 starts from 0; NULL after the first step */
    const float *h_before;
    const float *c_before;  /* an LSTM's */
    const float *recurrent; /* [streams, gates, units]: w_rec h_before */
    const float *bias_rec;  /* [gates, units] */
    /* [streams, gates, units]: w_in x + bias. With `previous`, the gates' values replace that. */
    float *gates;
    float *h;
    float *c;
    /* For the way back, or NULL. */
    float *previous; /* gets h_before, or 0 at a stream's start */
    float *gated;    /* gets what an LSTM's forget gate, or a GRU's reset gate, multiplies */
} nt_recurrent_arguments;

typedef struct nt_recurrent_back_arguments {
    uint32_t streams;
    uint32_t units;
    bool last; /* no later step has left an `h_carry` or a `c_carry` */
    const float *previous;
    const float *gated;
    const float *h_gradient; /* either may be NULL, for zeros */
    const float *c_gradient;
    float *gates; /* the gradient of w_in x + bias replaces their values */
    /* [streams, gates, units]: the gradient of w_rec h + bias_rec. An LSTM's is `gates`. */
    float *recurrent_gradient;
    /* The gradients that the next step gave, and then those for the step before, but for what goes
     * through w_rec. */
    float *h_carry;
    float *c_carry;
} nt_recurrent_back_arguments;

NT_SHARED bool nt_recurrent_starts(const nt_recurrent_arguments *a, size_t stream) {
    return a->clocks && a->clocks[stream].age == 0;
}

/* w_rec h + bias_rec, at `index` in the stream's [gates, units], which start at `first`. */
NT_SHARED float nt_recurrent_sum(const nt_recurrent_arguments *a, bool starts, size_t first,
                                 uint32_t index) {
    const float product = a->recurrent[first + index];
    return a->bias_rec[index] + (starts ? 0 : product);
}

/* The whole gradient of h or c: its port's, and the next step's. */
NT_SHARED float nt_recurrent_arriving(const float *gradient, const float *carry, bool last,
                                      size_t index) {
    return (gradient ? gradient[index] : 0) + (last ? 0 : carry[index]);
}

NT_END_C

#endif
