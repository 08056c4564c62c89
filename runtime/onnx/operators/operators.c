/* Looks operators up. */
#include "runtime/onnx/operators/operators.h"

#include <stdlib.h>

#define ROW(name, function, variant) {#name, nt_lower_##function, variant},
static const nt_operator operators[] = {NT_OPERATORS(ROW)};

static int compare(const void *name, const void *row) {
    return strcmp(name, ((const nt_operator *)row)->name);
}

const nt_operator *nt_operator_find(const char *name) {
    return bsearch(name, operators, NT_COUNT(operators), sizeof *operators, compare);
}

const nt_operator *nt_operator_at(size_t index) {
    return index < NT_COUNT(operators) ? &operators[index] : NULL;
}
