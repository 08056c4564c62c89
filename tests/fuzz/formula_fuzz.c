/* The text of a formula, which is run and trained through if it is good. */
#include <stdio.h>

#include "runtime/formats/formula.h"
#include "tests/fuzz/fuzz.h"

#define MODEL                                                                                      \
    "version: 1\nperiod: 1ms\ninputs: {x: {columns: [a, b, c]}, one: 1, label: {size: 3, kind: "   \
    "target}}\n"                                                                                   \
    "outputs: {y: y}\nlearn: {output: y, target: label}\nnodes:\n"                                 \
    "  d: {op: dense, from: x, units: 3}\n  y: {op: formula, of: d + f}\n"                         \
    "  f:\n    op: formula\n    constants: {k: [1, 2, 3], h: 0.5}\n    of: '%s'\n"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    nt_pool pool = {0};
    nt_failure failure = {0};
    const nt_tree scalar = {.place = {"f", 1, 1},
                            .text = nt_pool_text(&pool, (const char *)data, size),
                            .text_column = size % 2};
    const nt_formula *formula = scalar.text ? nt_formula_parse(&scalar, &pool, &failure) : NULL;
    int height = 0;
    for (size_t i = 0; formula && i < formula->step_count; ++i) {
        const nt_formula_kind kind = formula->steps[i].kind;
        height += kind <= NT_FORMULA_OPERAND ? 1 : kind == NT_FORMULA_UNARY ? 0 : -1;
        if (height < 1 || height > NT_FORMULA_STACK)
            abort();
    }
    if (scalar.text && (formula ? height != 1 : !*failure.message))
        abort();
    /* A quote would end the formula, and a path could follow. */
    const char *model =
        formula && !strchr(scalar.text, '\'') ? nt_pool_format(&pool, MODEL, scalar.text) : NULL;
    nt_engine *engine = model ? nt_open_text(model, NULL, &fuzz_options, NULL) : NULL;
    fuzz_tick(engine, engine ? 2 : 0);
    nt_close(engine);
    nt_pool_release(&pool);
    return 0;
}
