/* Makes our names of a file's, which may be any text. */
#ifndef NT_RUNTIME_ONNX_IMPORT_NAMING_H
#define NT_RUNTIME_ONNX_IMPORT_NAMING_H

#include "runtime/onnx/arrays/parts.h"

/* The sets within which names differ. */
typedef enum nt_name_set {
    NT_NAMES_OF_PARTS,
    NT_NAMES_OF_PORTS,
    NT_NAMES_OF_STATES,
    NT_NAMES_OF_INPUTS,
} nt_name_set;

/* Letters, digits and '_', and no digit first. One that is taken gets a number. */
const char *nt_lowering_name(nt_lowering *l, nt_name_set set, const char *given);

/* Names the parts that are read. Checkpoints hold parameters by these names, so a part that has any
 * is named after its first weight, and before the others. */
void nt_parts_name(nt_lowering *l);

static inline bool nt_part_has_parameters(const nt_part *part) {
    return part->kind >= NT_PART_DENSE || part->tensors[0].trained;
}

#endif
