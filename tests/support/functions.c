/* Each elementwise function as it is defined, from libm in f64. NaN goes through them as it does
 * through C's own. */
#include "tests/support/functions.h"

#include <math.h>
#include <string.h>

#define EQUATION(id, value)                                                                        \
    if (strcmp(name, #id) == 0)                                                                    \
    return value

static double clamp(double x) {
    return isnan(x) ? x : fmin(fmax(x, 0), 1);
}

static double sigmoid(double x) {
    return 1 / (1 + exp(-x));
}

static double softplus(double x) {
    return x > 100 ? x : log1p(exp(x));
}

double op_function(const char *name, double x) {
    EQUATION(linear, x);
    EQUATION(relu, x < 0 ? 0 : x);
    EQUATION(crelu, clamp(x));
    EQUATION(tanh, tanh(x));
    EQUATION(sigmoid, sigmoid(x));
    EQUATION(silu, (x * sigmoid(x)));
    EQUATION(gelu, (x * erfc(-x / sqrt(2)) / 2));
    EQUATION(lecun_tanh, 1.7159 * tanh(0.666 * x));
    EQUATION(elu, x > 0 ? x : expm1(x));
    EQUATION(leaky_relu, x > 0 ? x : 0.01 * x);
    EQUATION(selu, 1.0507009873554805 * (x > 0 ? x : 1.6732632423543772 * expm1(x)));
    EQUATION(softplus, softplus(x));
    EQUATION(softsign, x / (1 + fabs(x)));
    EQUATION(mish, (x * tanh(softplus(x))));
    EQUATION(gelu_tanh, (x * (1 + tanh(sqrt(2 / M_PI) * (x + 0.044715 * x * x * x))) / 2));
    EQUATION(hard_sigmoid, clamp(x / 6 + 0.5));
    EQUATION(hard_swish, (x * clamp(x / 6 + 0.5)));
    EQUATION(exp, exp(x));
    EQUATION(log, log(x));
    EQUATION(sqrt, sqrt(x));
    EQUATION(abs, fabs(x));
    EQUATION(neg, -x);
    EQUATION(reciprocal, 1 / x);
    EQUATION(square, (x * x));
    EQUATION(sign, x == 0 || isnan(x) ? x : copysign(1, x));
    EQUATION(floor, floor(x));
    EQUATION(ceil, ceil(x));
    EQUATION(round, nearbyint(x));
    EQUATION(trunc, trunc(x));
    EQUATION(erf, erf(x));
    EQUATION(sin, sin(x));
    EQUATION(cos, cos(x));
    EQUATION(tan, tan(x));
    EQUATION(asin, asin(x));
    EQUATION(acos, acos(x));
    EQUATION(atan, atan(x));
    EQUATION(sinh, sinh(x));
    EQUATION(cosh, cosh(x));
    EQUATION(asinh, asinh(x));
    EQUATION(acosh, acosh(x));
    EQUATION(atanh, atanh(x));
    return NAN;
}

double op_binary_function(const char *name, double x, double y) {
    EQUATION(add, x + y);
    EQUATION(sub, x - y);
    EQUATION(mul, (x * y));
    EQUATION(div, x / y);
    EQUATION(pow, pow(x, y));
    EQUATION(min, isunordered(x, y) ? NAN : fmin(x, y));
    EQUATION(max, isunordered(x, y) ? NAN : fmax(x, y));
    EQUATION(fmod, fmod(x, y));
    EQUATION(atan2, atan2(x, y));
    EQUATION(equal, x == y);
    EQUATION(less, x < y);
    EQUATION(less_equal, x <= y);
    EQUATION(prelu, x < 0 ? x * y : x);
    EQUATION(mask, y != 0 ? x : 0);
    return NAN;
}
