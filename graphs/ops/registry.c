/* Every op that a model can name. */
#include "graphs/op.h"

extern const nt_op nt_add_op, nt_cfc_op, nt_concat_op, nt_dense_op, nt_history_op, nt_layer_norm_op,
    nt_lif_op, nt_rls_op, nt_rms_norm_op, nt_scale_op, nt_slice_op, nt_sparse_op, nt_standardize_op;

const nt_op *const nt_ops[] = {
    &nt_add_op,         &nt_cfc_op,     &nt_concat_op,
    &nt_dense_op,       &nt_history_op, &nt_layer_norm_op,
    &nt_lif_op,         &nt_rls_op,     &nt_rms_norm_op,
    &nt_scale_op,       &nt_slice_op,   &nt_sparse_op,
    &nt_standardize_op, NULL,
};
