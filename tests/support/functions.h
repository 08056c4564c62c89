/* The equations of the elementwise functions, in f64. */
#ifndef NT_TESTS_SUPPORT_FUNCTIONS_H
#define NT_TESTS_SUPPORT_FUNCTIONS_H

/* The function of that name, or NaN if it has no equation here. */
double op_function(const char *name, double x);
double op_binary_function(const char *name, double x, double y);

#endif
