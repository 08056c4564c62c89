/* The range check with which both guards start. It lies between inputs and outputs, so it is
 * written to vectorise. */
#ifndef NT_RUNTIME_PORTS_RANGE_CHECK_H
#define NT_RUNTIME_PORTS_RANGE_CHECK_H

#include "kernels/support/portable.h"

/* False for a NaN. */
static inline bool nt_all_in_range(const float *values, size_t count, float min, float max) {
    int all = 1;
    for (size_t i = 0; i < count; ++i)
        all &= (values[i] >= min) & (values[i] <= max);
    return all;
}

#endif
