/* Lowers a copy of the file again, which tells where each weight went, and puts the model's present
 * values back there. */
#include <math.h>
#include <sys/stat.h>

#include "runtime/onnx/arrays/stored.h"
#include "runtime/onnx/import/naming.h"
#include "runtime/onnx/import/onnx.h"
#include "runtime/onnx/import/stages.h"
#include "runtime/onnx/import/training.h"
#include "runtime/system/replace.h"

#define MARK "neurotick.export"

typedef struct exporter {
    nt_tensor_reader reader;
    const char *path;
} exporter;

/* `changed` has each source's numbers, once one of them has changed. */
static void read_back(nt_lowering *l, const exporter *e, const nt_part *part,
                      const nt_part_entry *tensor, double **changed) {
    const nt_array *first = tensor->values;
    const char *name =
        nt_lowering_got(l, nt_pool_format(&l->pool, "%s.%s", part->name, tensor->name));
    float *now = nt_lowering_take(l, first->count, sizeof *now);
    if (!e->reader.read(e->reader.context, name, now, l->failure))
        nt_lowering_leave(l);
    for (size_t i = 0; i < first->count; ++i) {
        const nt_item item = first->items[i];
        const nt_source *source = nt_item_source(l, item);
        if (now[i] == (float)source->numbers[item.index])
            continue;
        nt_lowering_require(l, isfinite(now[i]), "'%s' has a value that is not finite", name);
        nt_lowering_require(l, nt_training_can_store(l, item),
                            "'%s' has changed, but has no place of its own in the file", name);
        if (!changed[item.source])
            changed[item.source] = memcpy(nt_lowering_take(l, source->size, sizeof(double)),
                                          source->numbers, source->size * sizeof(double));
        changed[item.source][item.index] = now[i];
    }
}

static bool is_named(const char *name, const nt_source *weight) {
    return strcmp(nt_onnx_text(name), weight->name) == 0;
}

/* Half precision would round away much of what was learned. Where only casts read a weight, it can
 * be f32 with no other change to the graph. */
static bool can_widen(const nt_onnx_graph *graph, const nt_source *weight) {
    bool can =
        weight->stored->data_type == NT_ONNX_F16 || weight->stored->data_type == NT_ONNX_BF16;
    for (size_t i = 0; can && i < graph->n_node; ++i) {
        const nt_onnx_node *node = graph->node[i];
        const char *type = nt_onnx_text(node->op_type);
        can = strcmp(type, "If") != 0;
        for (size_t k = 0; k < node->n_input; ++k)
            can &= !is_named(node->input[k], weight) || strcmp(type, "Cast") == 0 ||
                   (strcmp(type, "CastLike") == 0 && !k);
    }
    return can;
}

static void declare_wide(nt_onnx_port *const *ports, size_t count, const nt_source *weight) {
    for (size_t i = 0; i < count; ++i) {
        if (is_named(ports[i]->name, weight) && ports[i]->type && ports[i]->type->tensor_type)
            ports[i]->type->tensor_type->elem_type = NT_ONNX_F32;
    }
}

static void store(nt_lowering *l, const nt_source *weight, const double *numbers) {
    const nt_onnx_graph *graph = l->model->graph;
    const bool widens = can_widen(graph, weight);
    nt_stored_write(l, weight->stored, widens ? NT_ONNX_F32 : weight->stored->data_type, numbers,
                    weight->size);
    if (!widens)
        return;
    declare_wide(graph->input, graph->n_input, weight);
    declare_wide(graph->value_info, graph->n_value_info, weight);
}

static bool is_export(const nt_onnx_model *model) {
    return nt_onnx_find_property(model->metadata_props, model->n_metadata_props, MARK);
}

static void mark(nt_lowering *l, nt_onnx_model *model) {
    nt_onnx_property **all =
        nt_lowering_take(l, model->n_metadata_props + 1, sizeof(nt_onnx_property *));
    for (size_t i = 0; i < model->n_metadata_props; ++i)
        all[i] = model->metadata_props[i];
    nt_onnx_property *own = all[model->n_metadata_props++] = nt_lowering_take(l, 1, sizeof *own);
    nt_onnx__property__init(own);
    own->key = MARK;
    own->value = "1";
    model->metadata_props = all;
}

static bool write_file(const char *path, nt_extent bytes, nt_failure *failure) {
    nt_replacement r;
    if (!nt_replacement_begin(&r, path, failure))
        return false;
    const bool written = nt_replacement_write(&r, &bytes, 1) && nt_replacement_commit(&r);
    nt_replacement_end(&r);
    return written;
}

static void write_graph(nt_lowering *l, const nt_graph_ports *ports, void *context) {
    (void)ports;
    const exporter *e = context;
    double **changed = nt_lowering_take(l, l->source_count, sizeof(double *));
    for (size_t i = 0; i < l->part_count; ++i) {
        nt_part *part = l->parts[i];
        if (!nt_part_is_read(part) || !nt_part_has_parameters(part))
            continue;
        for (const nt_part_entry *tensor = part->tensors; tensor->name; ++tensor) {
            if (!tensor->same_as)
                read_back(l, e, part, tensor, changed);
        }
    }
    for (size_t i = 0; i < l->source_count; ++i) {
        if (changed[i])
            store(l, l->sources[i], changed[i]);
    }
    nt_onnx_model *model = l->file->model;
    if (!is_export(model))
        mark(l, model);
    const size_t size = nt_onnx__model__get_packed_size(model);
    uint8_t *bytes = nt_lowering_take(l, size, 1);
    nt_onnx__model__pack(model, bytes);
    if (!write_file(e->path, (nt_extent){bytes, size}, l->failure))
        nt_lowering_leave(l);
}

static bool check_replaceable(const char *path, nt_failure *failure) {
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || !status.st_size)
        return true;
    nt_failure unread = {0};
    nt_onnx_file *old = nt_onnx_file_read(path, NULL, &unread);
    const bool replaceable = old && is_export(old->model);
    nt_onnx_file_drop(old);
    if (unread.kind == NT_FAILED_MEMORY)
        return nt_fail_memory(failure);
    return replaceable ||
           nt_fail(
               failure, NT_FAILED_ARGUMENT,
               "%s: that file is no earlier export, and exporting would overwrite it; name another",
               path);
}

bool nt_onnx_export(const nt_onnx_file *file, const nt_model_node *node, nt_tensor_reader reader,
                    const char *path, nt_failure *failure) {
    if (!check_replaceable(path, failure))
        return false;
    nt_pool pool = {0};
    const size_t size = nt_onnx__model__get_packed_size(file->model);
    uint8_t *bytes = nt_pool_take(&pool, size, 1);
    nt_onnx_budget budget = nt_onnx_budget_for(file->bytes, &pool);
    nt_onnx_file copy = {.path = file->path, .bytes = file->bytes};
    if (bytes)
        copy.model = nt_onnx_decode(&nt_onnx__model__descriptor, bytes,
                                    nt_onnx__model__pack(file->model, bytes), &budget);
    const bool written =
        copy.model ? nt_lowering_run(&copy, node, write_graph, &(exporter){reader, path}, failure)
                   : nt_fail_memory(failure);
    nt_pool_release(&pool);
    return written;
}
