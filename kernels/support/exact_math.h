/* exp, tanh and log in f64, good to 1 ulp (log to 2), with the same bits on every processor and on
 * the GPU. They use IEEE operations alone, so the compiler must not contract them into FMAs. */
#ifndef NT_KERNELS_SUPPORT_EXACT_MATH_H
#define NT_KERNELS_SUPPORT_EXACT_MATH_H

#include <math.h>
#include <string.h>

#include "kernels/support/portable.h"

/* The unevaluated sum high + low. */
typedef struct nt_double_pair {
    double high;
    double low;
} nt_double_pair;

NT_SHARED nt_double_pair nt_exact_sum(double a, double b) {
    double sum = a + b;
    double b_part = sum - a;
    nt_double_pair pair = {sum, (a - (sum - b_part)) + (b - b_part)};
    return pair;
}

/* Splits exp(x) into *power * (1 + result), with *power a power of two. For |x| <= 708. */
NT_SHARED nt_double_pair nt_exact_exp_parts(double x, double *power) {
    const double round_to_whole = 0x1.8p52;
    double whole = (x * 0x1.71547652b82fep0 + round_to_whole) - round_to_whole;
    uint64_t bits = (uint64_t)((int64_t)whole + 1023) << 52;
    memcpy(power, &bits, sizeof bits);

    /* ln 2 in two pieces; the first is short enough for its product to be exact. */
    nt_double_pair r = nt_exact_sum(x - whole * 0x1.62e42feep-1, -whole * 0x1.a39ef35793c76p-33);
    double h = r.high;
    double square = h * h;
    double even = 1.0 / 87178291200;
    double odd = 1.0 / 6227020800;
    even = even * square + 1.0 / 479001600;
    odd = odd * square + 1.0 / 39916800;
    even = even * square + 1.0 / 3628800;
    odd = odd * square + 1.0 / 362880;
    even = even * square + 1.0 / 40320;
    odd = odd * square + 1.0 / 5040;
    even = even * square + 1.0 / 720;
    odd = odd * square + 1.0 / 120;
    even = even * square + 1.0 / 24;
    odd = odd * square + 1.0 / 6;
    nt_double_pair lead = nt_exact_sum(h, 0.5 * square);
    return nt_exact_sum(lead.high, lead.low + (square * h * (odd + h * even) + r.low * (1 + h)));
}

/* 0 below -708 and infinite above 708, a little before a double's range ends. */
NT_SHARED double nt_exact_exp(double x) {
    if (!(fabs(x) <= 708))
        return x < 0 ? 0 : HUGE_VAL;
    double power = 0;
    nt_double_pair rest = nt_exact_exp_parts(x, &power);
    nt_double_pair sum = nt_exact_sum(1, rest.high);
    return (sum.high + (sum.low + rest.low)) * power;
}

/* For a positive, normal and finite x. */
NT_SHARED double nt_exact_log(double x) {
    uint64_t bits = 0;
    memcpy(&bits, &x, sizeof bits);
    /* x is 2^whole times a number between sqrt(1/2) and sqrt(2), whose log is 2 atanh(s). */
    const int64_t whole = (int64_t)((bits + UINT64_C(0x00095f619980c433)) >> 52) - 1023;
    bits -= (uint64_t)whole << 52;
    memcpy(&x, &bits, sizeof x);
    const double s = (x - 1) / (x + 1);
    const double square = s * s;
    double rest = 1.0 / 21;
    rest = rest * square + 1.0 / 19;
    rest = rest * square + 1.0 / 17;
    rest = rest * square + 1.0 / 15;
    rest = rest * square + 1.0 / 13;
    rest = rest * square + 1.0 / 11;
    rest = rest * square + 1.0 / 9;
    rest = rest * square + 1.0 / 7;
    rest = rest * square + 1.0 / 5;
    rest = rest * square + 1.0 / 3;
    const double small = s * (2 * square * rest - (x - 1)) + (double)whole * 0x1.a39ef35793c76p-33;
    return (double)whole * 0x1.62e42feep-1 + ((x - 1) + small);
}

/* NaN gives 0. */
NT_SHARED double nt_exact_tanh(double x) {
    double size = fabs(x);
    if (!(size < 20))
        return (x > 0) - (x < 0);
    double power = 0;
    nt_double_pair rest = nt_exact_exp_parts(2 * size, &power);
    /* (e - 1) / (e + 1), with the quotient corrected by its remainder. */
    nt_double_pair less_one = nt_exact_sum(power, -1);
    nt_double_pair top = nt_exact_sum(less_one.high, power * rest.high);
    top.low += less_one.low + power * rest.low;
    nt_double_pair bottom = nt_exact_sum(top.high, 2);
    bottom.low += top.low;
    double quotient = top.high / bottom.high;
    double remainder = fma(-quotient, bottom.high, top.high) + (top.low - quotient * bottom.low);
    return copysign(quotient + remainder / bottom.high, x);
}

#endif
