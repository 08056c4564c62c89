/* The elementwise kernel on vectors. */
#include "kernels/elementwise/elementwise.h"

#include "kernels/elementwise/functions_simd.h"

void NT_SIMD_NAME(nt_elementwise)(const void *arguments, const nt_target *target) {
    (void)target;
    const nt_elementwise_arguments a = *(const nt_elementwise_arguments *)arguments;
    for (size_t i = 0; i < a.count; i += NT_LANES) {
        const size_t left = a.count - i;
        const nt_vec x = nt_vec_load_up_to(a.x + i, left);
        nt_vec_put(a.to.values + i, left, a.to.adds,
                   a.gradient
                       ? nt_vec_load_up_to(a.gradient + i, left) * nt_vec_unary_slope(a.function, x)
                       : nt_vec_unary(a.function, x));
    }
}
