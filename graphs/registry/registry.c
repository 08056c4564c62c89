/* Every op that a model can name. */
#include "graphs/plan/op.h"

// clang-format off
#define OPS(X)                                                                                     \
    X(activation) X(add) X(cfc) X(cfc_gated) X(concat) X(dense) X(history) X(layer_norm) X(lif)    \
    X(lif_exp) X(rls) X(rms_norm) X(scale) X(slice) X(sparse) X(standardize)
// clang-format on

#define DECLARE(name) extern const nt_op nt_##name##_op;
OPS(DECLARE)

#define ADDRESS(name) &nt_##name##_op,
const nt_op *const nt_ops[] = {OPS(ADDRESS) NULL};
