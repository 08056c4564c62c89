/* Keeps what is no index out of an input that is a list of indices. */
#ifndef NT_RUNTIME_PORTS_INDEX_GUARD_H
#define NT_RUNTIME_PORTS_INDEX_GUARD_H

#include "graphs/model/model.h"
#include "kernels/support/simd.h"

/* Each returns how many it skipped. The first takes `count` places as numbers, and the second one
 * stream's list. With `across_bus`, it writes past the caches. */
size_t nt_index_guard_write(const nt_model_input *input, size_t count, const float *values,
                            float *to, bool across_bus);
size_t nt_index_guard_write_list(const nt_model_input *input, const uint32_t *indices, size_t count,
                                 float *held);

/* Copies the whole numbers from NT_NO_INDEX to `max`, and puts NT_NO_INDEX for any other value.
 * Returns how many it replaced. */
typedef size_t nt_index_copier(float *to, const float *from, size_t count, float max,
                               bool across_bus);

NT_SIMD_DECLARE(nt_index_copier, nt_copy_indices);

#endif
