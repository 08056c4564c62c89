/* The quick look that both guards take. It is on the way from inputs to outputs, so it vectorises.
 */
#ifndef NT_RUNTIME_ENGINE_WITHIN_H
#define NT_RUNTIME_ENGINE_WITHIN_H

#include "kernels/support/portable.h"

/* False for a NaN. */
static inline bool nt_all_within(const float *values, size_t count, float least, float most) {
    int all = 1;
    for (size_t i = 0; i < count; ++i)
        all &= (values[i] >= least) & (values[i] <= most);
    return all;
}

#endif
