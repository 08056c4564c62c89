/* The public calls that read and write one tensor by its name. */
#include "runtime/engine/restore.h"
#include "runtime/engine/settle.h"

static const nt_tensor *find_sized(nt_engine *engine, const char *name, const void *data,
                                   size_t bytes) {
    const nt_tensor_info *info = nt_tensor_find(engine, name);
    if (!info)
        return NULL;
    if (data && bytes == info->bytes)
        return ((const nt_instance_tensor *)info)->tensor;
    (void)nt_engine_refuse(engine, "tensor '%s' has %zu bytes, and the call has room for %zu", name,
                           info->bytes, data ? bytes : 0);
    return NULL;
}

nt_status nt_tensor_read(nt_engine *engine, const char *name, void *data, size_t bytes) {
    const nt_tensor *tensor = find_sized(engine, name, data, bytes);
    return nt_engine_status(
        engine, tensor && nt_engine_reach_boundary(engine) &&
                    nt_engine_checked(engine, nt_instance_read(engine->instance, tensor, data,
                                                               &engine->failure)));
}

nt_status nt_tensor_write(nt_engine *engine, const char *name, const void *data, size_t bytes) {
    const nt_tensor *tensor = find_sized(engine, name, data, bytes);
    bool writable =
        tensor && (tensor->role != NT_TENSOR_CONSTANT ||
                   nt_engine_refuse(
                       engine, "tensor '%s' follows from the model, and cannot be written", name));
    return nt_engine_status(engine, writable && nt_engine_write_tensor(engine, tensor, data));
}
