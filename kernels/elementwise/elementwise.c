/* The elementwise kernel's scalar twin, and the names of its functions. */
#include "kernels/elementwise/elementwise.h"

#include <assert.h>

NT_TASKS_SIMD_KERNEL(elementwise);

#define NAME(id, name, operands, ...) NT_IF_UNARY_##operands(name, )
const char *const nt_unary_names[] = {NT_FUNCTIONS(NAME) NULL};

#define CHECK_PLACE(id, name, operands, ...)                                                       \
    static_assert(((operands) == 1) == (NT_##id < NT_COUNT(nt_unary_names) - 1),                   \
                  "rows of one operand come first, so that a name's index is its nt_function");
NT_FUNCTIONS(CHECK_PLACE)
