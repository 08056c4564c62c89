/* Every op that a model can name. */
#include "graphs/op.h"

extern const nt_op nt_dense_op, nt_lif_op;

const nt_op *const nt_ops[] = {
    &nt_dense_op,
    &nt_lif_op,
    NULL,
};
