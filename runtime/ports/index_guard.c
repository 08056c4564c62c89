/* Checks lists of indices as they are written. */
#include "runtime/ports/index_guard.h"

#include "kernels/support/processor.h"

size_t nt_copy_indices_scalar(float *to, const float *from, size_t count, float max,
                              bool across_bus) {
    (void)across_bus;
    size_t replaced = 0;
    for (size_t i = 0; i < count; ++i) {
        const float value = from[i];
        const bool good = value >= NT_NO_INDEX && value <= max && (float)(int32_t)value == value;
        to[i] = good ? value : NT_NO_INDEX;
        replaced += !good;
    }
    return replaced;
}

size_t nt_index_guard_write(const nt_model_input *input, size_t count, const float *values,
                            float *to, bool across_bus) {
    static nt_index_copier *const builds[] = NT_SIMD_BUILDS(nt_copy_indices);
    const nt_float_mode host_mode = nt_float_mode_swap(NT_FLOAT_EXACT);
    const size_t skipped = builds[nt_simd_best()](to, values, count, input->max[0], across_bus);
    nt_float_mode_swap(host_mode);
    return skipped;
}

size_t nt_index_guard_write_list(const nt_model_input *input, const uint32_t *indices, size_t count,
                                 float *held) {
    size_t kept = 0;
    for (size_t i = 0; i < count && kept < input->size; ++i) {
        if (indices[i] < input->indices)
            held[kept++] = (float)indices[i];
    }
    for (size_t i = kept; i < input->size; ++i)
        held[i] = NT_NO_INDEX;
    return count - kept;
}
