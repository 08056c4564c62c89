/* The quick look that both guards take. It is on the way from inputs to outputs, so it vectorises.
 */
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
