/* All the stages of a lowering, from a file to named parts. */
#ifndef NT_RUNTIME_ONNX_IMPORT_STAGES_H
#define NT_RUNTIME_ONNX_IMPORT_STAGES_H

#include "runtime/onnx/import/ports.h"

/* What is made of the parts, before the lowering ends. It may refuse. */
typedef void nt_lowering_use(nt_lowering *l, const nt_graph_ports *ports, void *context);

bool nt_lowering_run(const nt_onnx_file *file, const nt_model_node *node, nt_lowering_use *use,
                     void *context, nt_failure *failure);

#endif
