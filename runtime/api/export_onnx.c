/* Writes an onnx node's graph with the weights that it has now. */
#include "graphs/model/suggest.h"
#include "kernels/support/processor.h"
#include "runtime/control/control.h"

static bool read_tensor(void *instance, const char *name, float *values, nt_failure *failure) {
    const nt_tensor *tensor = nt_plan_find_tensor(&((nt_instance *)instance)->plan, name);
    return nt_instance_read(instance, tensor, values, failure);
}

static const nt_imported_file *find_import(const nt_imports *imports, const char *node,
                                           nt_failure *failure) {
    nt_suggestion suggestion = {.unknown = node ? node : ""};
    for (size_t i = 0; i < imports->count; ++i) {
        const char *name = imports->items[i].node->name;
        if (node ? strcmp(name, node) == 0 : imports->count == 1)
            return &imports->items[i];
        nt_suggestion_offer(&suggestion, name);
    }
    if (!imports->count)
        nt_failure_set(
            failure, NT_FAILED_ARGUMENT, NULL,
            "the model has no onnx node, and only such a node's graph can be written as ONNX");
    else if (node)
        (void)nt_fail_suggesting(failure, NT_FAILED_ARGUMENT, NULL, &suggestion,
                                 "the model has no onnx node '%.80s'", node);
    else
        (void)nt_fail_suggesting(failure, NT_FAILED_ARGUMENT, NULL, &suggestion,
                                 "the model has %zu onnx nodes, so name the one to write (--node)",
                                 imports->count);
    return NULL;
}

nt_status nt_save_onnx(nt_engine *engine, const char *node, const char *path) {
    if (!(path || nt_engine_refuse(engine, "the path is NULL")) || !nt_control_enter(engine))
        return nt_engine_status(engine, false);
    nt_failure *failure = &engine->failure;
    const nt_imported_file *imported = find_import(&engine->instance->file->imports, node, failure);
    const nt_tensor_reader reader = {read_tensor, engine->instance};
    const nt_float_mode host_mode = nt_float_mode_swap(NT_FLOAT_EXACT);
    const bool written =
        imported && nt_engine_checked(engine, nt_onnx_export(imported->file, imported->node, reader,
                                                             path, failure));
    nt_float_mode_swap(host_mode);
    nt_control_leave(engine);
    return nt_engine_status(engine, written);
}
