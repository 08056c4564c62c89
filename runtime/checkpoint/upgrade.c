/* Converts a checkpoint of format 1. There an rls node has its covariance as `root`, which becomes
 * its `factors` and `directions`. The node's other new tensors are optional. */
#include "runtime/checkpoint/upgrade.h"

#include <string.h>

#include "kernels/rls/from_root.h"

#define ROOT ".root"

/* The length of the node's name, or 0 if the tensor is no root. */
static int root_of(const nt_stored_tensor *tensor) {
    const char *dot = strrchr(tensor->name, '.');
    const bool square = tensor->rank == 2 && tensor->shape[0] == tensor->shape[1];
    return dot && strcmp(dot, ROOT) == 0 && tensor->element == NT_ELEMENT_F64 && square
               ? (int)(dot - tensor->name)
               : 0;
}

static nt_stored_tensor zeros(nt_pool *pool, const char *name, size_t rows, size_t columns,
                              size_t depth) {
    const size_t count = rows * columns * nt_max_size(depth, 1);
    return (nt_stored_tensor){.name = name,
                              .element = NT_ELEMENT_F64,
                              .rank = depth ? 3 : 2,
                              .shape = {rows, columns, depth},
                              .bytes = count * sizeof(double),
                              .data = name ? nt_pool_take(pool, count, sizeof(double)) : NULL};
}

/* A root with no weights beside it stays, and the file is then refused as another model's. */
static bool convert(nt_snapshot *snapshot, size_t index) {
    nt_safetensors *contents = &snapshot->contents;
    nt_pool *pool = &snapshot->pool;
    const nt_stored_tensor root = contents->tensors[index];
    const int length = root_of(&root);
    const size_t n = root.shape[0];
    const char *weight_name = nt_pool_format(pool, "%.*s.weight", length, root.name);
    const nt_stored_tensor *weight =
        weight_name ? nt_safetensors_find(contents, weight_name) : NULL;
    if (!weight || weight->rank != 2 || !weight->bytes || weight->shape[1] != n)
        return weight_name;
    const size_t groups = nt_rls_max_groups(n, weight->shape[0]);
    const nt_stored_tensor factors =
        zeros(pool, nt_pool_format(pool, "%.*s.factors", length, root.name), groups,
              nt_factor_column(n), 0);
    const nt_stored_tensor directions =
        zeros(pool, nt_pool_format(pool, "%.*s.directions", length, root.name), groups,
              NT_RLS_DIRECTION_ROWS, n);
    /* A file's tensors need not be aligned. */
    double *aligned = nt_pool_take(pool, n * n, sizeof *aligned);
    if (!factors.data || !directions.data || !aligned)
        return false;
    nt_rls_factor_from_root(memcpy(aligned, root.data, root.bytes), n, factors.data,
                            directions.data);
    contents->tensors[index] = factors;
    snapshot->kept[contents->tensor_count] = snapshot->kept[index];
    contents->tensors[contents->tensor_count++] = directions;
    return true;
}

static bool upgrade_from_1(nt_snapshot *snapshot) {
    nt_safetensors *contents = &snapshot->contents;
    const size_t count = contents->tensor_count;
    nt_stored_tensor *tensors = nt_pool_take(&snapshot->pool, 2 * count, sizeof *tensors);
    nt_kept *kept = nt_pool_take(&snapshot->pool, 2 * count, sizeof *kept);
    if (!tensors || !kept)
        return false;
    contents->tensors = memcpy(tensors, contents->tensors, count * sizeof *tensors);
    snapshot->kept = memcpy(kept, snapshot->kept, count * sizeof *kept);
    for (size_t i = 0; i < count; ++i) {
        if (root_of(&tensors[i]) && !convert(snapshot, i))
            return false;
    }
    return true;
}

bool nt_snapshot_upgrade(nt_snapshot *snapshot, nt_failure *failure) {
    return snapshot->version != 1 || upgrade_from_1(snapshot) || nt_fail_memory(failure);
}
