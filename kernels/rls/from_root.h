/* Factors a covariance that is given by a root, P = R R^T, as checkpoints of format 1 hold it. */
#ifndef NT_KERNELS_RLS_FROM_ROOT_H
#define NT_KERNELS_RLS_FROM_ROOT_H

#include "kernels/rls/state.h"

/* `root` is [n, n], with the constant's row last, and is overwritten. `factor` and `information`
 * start zeroed. */
void nt_rls_factor_from_root(double *root, size_t n, double *factor, double *information);

#endif
