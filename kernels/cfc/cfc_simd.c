/* One step of the cell on vectors. Streams are the inner loop, so that with a fixed dt they share
 * the exponentials. */
#include "kernels/cfc/cfc.h"

#include "kernels/support/vector_math.h"

static nt_vec uptake_of(float dt, nt_vec tau) {
    return -nt_vec_expm1(-dt / nt_vec_max(tau, nt_vec_splat(NT_CFC_MIN_TAU)));
}

static nt_vec decay_slope_of(float dt, nt_vec tau) {
    nt_vec spans = nt_vec_min(dt / tau, nt_vec_splat(87));
    return nt_vec_select(nt_vec_less(nt_vec_splat(NT_CFC_MIN_TAU), tau),
                         nt_vec_exp(-spans) * spans / tau, nt_vec_splat(0));
}

void NT_SIMD_NAME(nt_cell)(const void *arguments, const nt_target *target) {
    (void)target;
    const nt_cfc_arguments a = *(const nt_cfc_arguments *)arguments;
    const nt_vec zero = nt_vec_splat(0);
    for (size_t unit = 0; unit < a.units; unit += NT_LANES) {
        const size_t left = a.units - unit;
        const nt_vec tau = nt_vec_load_up_to(a.tau + unit, left);
        nt_vec uptake = zero;
        for (size_t row = 0, i = unit; row < a.streams; ++row, i += a.units) {
            if (a.dt || row == 0)
                uptake = uptake_of(nt_cfc_dt(&a, row), tau);
            bool fresh = a.clocks && a.clocks[row].age == 0;
            nt_vec h = fresh ? zero : nt_vec_load_up_to(a.state + i, left);
            nt_vec recurrent = fresh ? zero : nt_vec_load_up_to(a.carry + i, left);
            nt_vec s = nt_vec_tanh(nt_vec_load_up_to(a.drive + i, left) + recurrent);
            nt_vec_store_up_to(a.h + i, left, nt_vec_fma(uptake, s - h, h));
            if (a.previous) {
                nt_vec_store_up_to(a.previous + i, left, h);
                nt_vec_store_up_to(a.drive + i, left, s);
            }
        }
    }
}

void NT_SIMD_NAME(nt_cell_back)(const void *arguments, const nt_target *target) {
    (void)target;
    const nt_cfc_arguments a = *(const nt_cfc_arguments *)arguments;
    const nt_vec zero = nt_vec_splat(0);
    for (size_t unit = 0; unit < a.units; unit += NT_LANES) {
        const size_t left = a.units - unit;
        const nt_vec tau = nt_vec_load_up_to(a.tau + unit, left);
        nt_vec uptake = zero;
        nt_vec decay_slope = zero;
        for (size_t row = 0, i = unit; row < a.streams; ++row, i += a.units) {
            if (a.dt || row == 0) {
                uptake = uptake_of(nt_cfc_dt(&a, row), tau);
                decay_slope = decay_slope_of(nt_cfc_dt(&a, row), tau);
            }
            nt_vec g = nt_vec_load_up_to(a.gradient + i, left) +
                       (a.last ? zero : nt_vec_load_up_to(a.carry + i, left));
            nt_vec s = nt_vec_load_up_to(a.drive + i, left);
            nt_vec so_far = a.last ? zero : nt_vec_load_up_to(a.tau_gradients + i, left);
            nt_vec_store_up_to(
                a.tau_gradients + i, left,
                nt_vec_fma(g * (nt_vec_load_up_to(a.previous + i, left) - s), decay_slope, so_far));
            nt_vec_store_up_to(a.drive + i, left, g * uptake * nt_vec_fma(-s, s, nt_vec_splat(1)));
            nt_vec_store_up_to(a.carry + i, left, nt_vec_fma(-g, uptake, g));
        }
    }
}
