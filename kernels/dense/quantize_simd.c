/* Rounds weights to their steps, on vectors. */
#include "kernels/dense/quantize_simd.h"

void NT_SIMD_NAME(nt_quantize)(const void *arguments, const nt_target *target) {
    (void)target;
    const nt_quantize_arguments a = *(const nt_quantize_arguments *)arguments;
    for (size_t i = 0; i < a.count; i += NT_LANES)
        nt_vec_store_up_to(a.to + i, a.count - i,
                           nt_vec_quanta(nt_vec_load_up_to(a.from + i, a.count - i), a.scale) *
                               nt_quantum(a.scale));
}
