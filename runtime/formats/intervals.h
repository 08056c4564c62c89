/* Tells the ordinary intervals between a series' samples from its gaps. */
#ifndef NT_RUNTIME_FORMATS_INTERVALS_H
#define NT_RUNTIME_FORMATS_INTERVALS_H

#include "kernels/support/portable.h"

typedef struct nt_intervals {
    double median;
    double longest; /* that is no gap; INFINITY if there are too few samples to tell */
    bool regular;   /* most are alike, as a steady clock's are */
} nt_intervals;

/* `times` mostly rise. Only a bounded number of them is looked at. */
nt_intervals nt_intervals_of(const double *times, size_t count);

#endif
