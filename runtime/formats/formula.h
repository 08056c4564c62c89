/* Parses the text of a formula. docs/wiring.md has its grammar. */
#ifndef NT_RUNTIME_FORMATS_FORMULA_H
#define NT_RUNTIME_FORMATS_FORMULA_H

#include "graphs/model/formula.h"
#include "runtime/formats/tree.h"

#define NT_FORMULA_BYTES 4096
#define NT_FORMULA_DEPTH 32

/* `scalar` has the text, and where it stands. NULL with a failure. */
const nt_formula *nt_formula_parse(const nt_tree *scalar, nt_pool *pool, nt_failure *failure);

#endif
