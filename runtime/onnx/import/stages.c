/* Runs the stages, and is where a refusal lands. */
#include "runtime/onnx/import/stages.h"

#include "runtime/onnx/import/fuse.h"
#include "runtime/onnx/import/naming.h"
#include "runtime/onnx/import/patterns.h"
#include "runtime/onnx/import/training.h"

typedef enum outcome {
    DONE,
    REFUSED,
    CELLS_NEED_SPELLING
} outcome;

static outcome attempt(nt_lowering *l, nt_lowering_use *use, void *context) {
    if (setjmp(l->escape))
        return REFUSED;
    nt_graph_ports ports;
    if (!nt_graph_lower(l, &ports))
        return CELLS_NEED_SPELLING;
    nt_parts_recognise(l);
    nt_parts_fuse(l, ports.outputs, ports.output_count);
    nt_training_choose(l);
    nt_parts_name(l);
    use(l, &ports, context);
    return DONE;
}

bool nt_lowering_run(const nt_onnx_file *file, const nt_model_node *node, nt_lowering_use *use,
                     void *context, nt_failure *failure) {
    outcome result = CELLS_NEED_SPELLING;
    for (unsigned round = 0; result == CELLS_NEED_SPELLING; ++round) {
        nt_lowering *l = nt_lowering_start(file, node, failure);
        if (!l)
            return false;
        l->spells_out_cells = round;
        result = attempt(l, use, context);
        nt_lowering_end(l);
    }
    return result == DONE;
}
