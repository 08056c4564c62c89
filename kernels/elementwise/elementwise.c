/* The elementwise kernels' scalar twins, and the names of their functions. */
#include "kernels/elementwise/elementwise.h"

#include <assert.h>

#include "kernels/elementwise/combine.h"
#include "kernels/elementwise/formula.h"

NT_TASKS_SIMD_KERNEL(elementwise);
NT_TASKS_SIMD_KERNEL(elementwise_rare);
NT_TASKS_SIMD_KERNEL(formula);
NT_TASKS_SIMD_KERNEL(formula_rare);
NT_TASKS_SIMD_KERNEL(formula_back);
NT_TASKS_SIMD_KERNEL(combine);
NT_TASKS_SIMD_KERNEL(combine_back);

#define NAME(id, name, ...) name,
const char *const nt_unary_names[] = {NT_ACTIVATIONS(NAME) NULL};
const char *const nt_function_names[] = {NT_FUNCTIONS(NAME) NULL};
const char *const nt_binary_names[] = {NT_BINARY_FUNCTIONS(NAME) NULL};

#define ROWS(list) NT_COUNT(((const char *[]){list(NAME)}))
static_assert(NT_FIRST_COMMON == ROWS(NT_ACTIVATIONS), "it names the first row of its list");
static_assert(NT_FIRST_RARE == NT_FIRST_COMMON + ROWS(NT_COMMON_FUNCTIONS),
              "it names the first row of its list");
