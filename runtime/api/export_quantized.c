/* Writes a model's parameters with the quantised ones as integers. docs/sparse.md has the format.
 */
#include "kernels/dense/quantize.h"
#include "kernels/support/processor.h"
#include "runtime/control/control.h"
#include "runtime/formats/safetensors.h"

#define VERSION_KEY "neurotick.integers"

typedef struct writer {
    nt_instance *instance;
    nt_pool pool;
    nt_safetensors contents;
    nt_failure *failure;
} writer;

static void *read_tensor(writer *w, const nt_tensor *tensor) {
    void *data = nt_pool_take(&w->pool, tensor->bytes, 1);
    const bool read =
        data ? nt_instance_read(w->instance, tensor, data, w->failure) : nt_fail_memory(w->failure);
    return read ? data : NULL;
}

static bool quantize(writer *w, const nt_tensor *tensor, nt_stored_tensor *stored) {
    const float *values = stored->data;
    const float *shared = tensor->use.folds_in ? read_tensor(w, tensor->use.folds_in) : NULL;
    if (tensor->use.folds_in && !shared)
        return false;
    int16_t *quanta = nt_pool_take(&w->pool, tensor->count, sizeof *quanta);
    const char *name = nt_pool_format(&w->pool, "%s.scale", tensor->name);
    if (!quanta || !name)
        return nt_fail_memory(w->failure);
    for (size_t i = 0; i < tensor->count; ++i) {
        const float value = values[i] + (shared ? shared[i % tensor->use.folds_in->count] : 0);
        if (!isfinite(value))
            return nt_fail(w->failure, NT_FAILED_DATA, "'%s' has a value that is not finite",
                           tensor->name);
        quanta[i] = (int16_t)nt_quanta(value, tensor->use.quantum_scale);
    }
    stored->element = NT_ELEMENT_I16;
    stored->bytes = tensor->count * sizeof *quanta;
    stored->data = quanta;
    w->contents.tensors[w->contents.tensor_count++] = (nt_stored_tensor){
        name, NT_ELEMENT_F32, 1, {1}, sizeof(float), (void *)&tensor->use.quantum_scale};
    return true;
}

static bool is_folded(const nt_plan *plan, const nt_tensor *tensor) {
    bool folded = false;
    for (const nt_tensor *other = plan->tensors; other; other = other->next)
        folded |= other->use.folds_in == tensor && other->use.quantum_scale != 0;
    return folded;
}

static bool list_parameters(writer *w) {
    const nt_plan *plan = &w->instance->plan;
    w->contents.tensors =
        nt_pool_take(&w->pool, 2 * w->instance->tensor_count, sizeof(nt_stored_tensor));
    if (!w->contents.tensors)
        return nt_fail_memory(w->failure);
    bool any = false;
    for (const nt_tensor *tensor = plan->tensors; tensor; tensor = tensor->next) {
        if (tensor->role != NT_TENSOR_PARAMETER || is_folded(plan, tensor))
            continue;
        nt_stored_tensor *stored = &w->contents.tensors[w->contents.tensor_count++];
        *stored = nt_stored_like(tensor);
        stored->data = read_tensor(w, tensor);
        if (!stored->data || (tensor->use.quantum_scale != 0 && !quantize(w, tensor, stored)))
            return false;
        any |= tensor->use.quantum_scale != 0;
    }
    return any || nt_fail(w->failure, NT_FAILED_ARGUMENT,
                          "no node of the model has 'quantize', so there are no integers to write");
}

/* An export replaces an earlier export, and no other file of tensors. */
static bool write_file(writer *w, const char *path) {
    nt_safetensors old;
    nt_failure unread;
    const bool read = nt_safetensors_read(&old, path, &w->pool, &unread);
    if (!read && unread.kind == NT_FAILED_MEMORY)
        return nt_fail_memory(w->failure);
    if (read && !nt_safetensors_note(&old, "", VERSION_KEY))
        return nt_fail(w->failure, NT_FAILED_ARGUMENT,
                       "%s: that file holds a checkpoint or weights, and exporting would overwrite "
                       "it; name another",
                       path);
    nt_lineage *lineage = nt_lineage_start(read ? old.digest : NT_NO_DIGEST);
    const bool written = lineage
                             ? nt_safetensors_write(&w->contents, path, lineage, NULL, w->failure)
                             : nt_fail_memory(w->failure);
    nt_lineage_drop(lineage);
    return written;
}

nt_status nt_save_integers(nt_engine *engine, const char *path) {
    if (!(path || nt_engine_refuse(engine, "the path is NULL")) || !nt_control_enter(engine))
        return nt_engine_status(engine, false);
    writer w = {.instance = engine->instance,
                .contents = {.notes = &(nt_note){VERSION_KEY, "1"}, .note_count = 1},
                .failure = &engine->failure};
    const nt_float_mode host_mode = nt_float_mode_swap(NT_FLOAT_EXACT);
    const bool listed = nt_engine_checked(engine, list_parameters(&w));
    nt_float_mode_swap(host_mode);
    const bool written = listed && write_file(&w, path);
    nt_pool_release(&w.pool);
    nt_control_leave(engine);
    return nt_engine_status(engine, written);
}
