/* The elementwise kernels on vectors. */
#include "kernels/elementwise/elementwise.h"

#include "kernels/elementwise/functions_simd.h"

static void apply(nt_elementwise_arguments a) {
    for (size_t i = 0; i < a.count; i += NT_LANES) {
        const size_t left = a.count - i;
        nt_vec_put(a.to.values + i, left, a.to.adds,
                   nt_vec_function(a.function, nt_vec_load_up_to(a.x + i, left)));
    }
}

static void go_back(nt_elementwise_arguments a) {
    for (size_t i = 0; i < a.count; i += NT_LANES) {
        const size_t left = a.count - i;
        const nt_vec slope = nt_vec_function_slope(a.function, nt_vec_load_up_to(a.x + i, left));
        const nt_vec gradient = nt_vec_load_up_to(a.gradient + i, left);
        nt_vec_put(a.to.values + i, left, a.to.adds,
                   a.function < NT_FIRST_COMMON ? gradient * slope
                                                : nt_vec_pass_gradient(gradient, slope));
    }
}

void NT_SIMD_NAME(nt_elementwise)(const void *arguments, const nt_target *target) {
    (void)target;
    const nt_elementwise_arguments *a = arguments;
    if (a->gradient)
        go_back(*a);
    else
        apply(*a);
}

void NT_SIMD_NAME(nt_elementwise_rare)(const void *arguments, const nt_target *target) {
    NT_SIMD_NAME(nt_elementwise)(arguments, target);
}
