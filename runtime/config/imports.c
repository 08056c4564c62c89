/* Finds each onnx node's file, and has it lowered. */
#include "runtime/config/imports.h"

#include <inttypes.h>

static bool imports_a_file(const nt_op *op) {
    bool imports = false;
    for (size_t i = 0; i < op->keys.count; ++i)
        imports |= op->keys.keys[i].flags & NT_KEY_IMPORTS;
    return imports;
}

static nt_value *file_key(const nt_model_node *node) {
    return &((nt_onnx_config *)node->config)->file;
}

static nt_onnx_file *get_file(const nt_import_request *r, const nt_value *key) {
    for (size_t i = 0; r->trusted && i < r->trusted->count; ++i) {
        const nt_imported_file *earlier = &r->trusted->items[i];
        if (strcmp(file_key(earlier->node)->text, key->text) == 0) {
            ++earlier->file->holders;
            return earlier->file;
        }
    }
    const nt_search_path search = {r->search.model_path, r->search.data_directory,
                                   &(nt_found_file *){NULL}};
    const char *path = nt_file_find(&search, key->text, &key->place, r->pool, r->failure);
    return path ? nt_onnx_file_read(path, &key->place, r->failure) : NULL;
}

static bool note_contents(const nt_import_request *r, const nt_imported_file *imported) {
    const nt_onnx_file *file = imported->file;
    for (const nt_found_file *found = file->files; found; found = found->next) {
        if (!nt_file_note(&r->search, found->path, r->pool, r->failure))
            return false;
    }
    const char *path = nt_pool_format(r->pool, "nodes.%s.contents", imported->node->name);
    const char *text = nt_pool_format(r->pool, "%016" PRIx64, file->digest);
    if (path && text)
        nt_entries_add(r->entries, path,
                       (nt_entry){text, file->digest, 0, true, file_key(imported->node)->place});
    return (path && text && !r->entries->exhausted) || nt_fail_memory(r->failure);
}

static bool add_parts(const nt_import_request *r, const nt_onnx_lowered *lowered, size_t count) {
    nt_model *model = r->model;
    size_t total = model->node_count;
    for (size_t i = 0; i < count; ++i)
        total += lowered[i].wiring.part_count;
    nt_model_node *nodes = nt_pool_take(r->pool, total, sizeof *nodes);
    if (!nodes)
        return nt_fail_memory(r->failure);
    memcpy(nodes, model->nodes, model->node_count * sizeof *nodes);
    for (const nt_onnx_lowered *each = lowered; each < lowered + count; ++each)
        memcpy(nodes + each->wiring.first_part, each->parts,
               each->wiring.part_count * sizeof *nodes);
    model->nodes = nodes;
    model->node_count = total;
    return true;
}

bool nt_imports_load(nt_imports *imports, const nt_import_request *r) {
    const nt_model *model = r->model;
    size_t count = 0;
    for (size_t i = 0; i < model->node_count; ++i)
        count += imports_a_file(model->nodes[i].op);
    if (!count)
        return true;
    imports->items = nt_pool_take(r->pool, count, sizeof *imports->items);
    nt_onnx_lowered *lowered = nt_pool_take(r->pool, count, sizeof *lowered);
    if (!imports->items || !lowered)
        return nt_fail_memory(r->failure);
    size_t next_part = model->node_count;
    for (nt_model_node *node = (nt_model_node *)model->nodes; imports->count < count; ++node) {
        if (!imports_a_file(node->op))
            continue;
        nt_onnx_lowered *own = &lowered[imports->count];
        nt_imported_file *imported = &imports->items[imports->count++];
        *imported = (nt_imported_file){node, get_file(r, file_key(node))};
        nt_import *import = nt_pool_take(r->pool, 1, sizeof *import);
        if (!imported->file || !note_contents(r, imported) ||
            !nt_onnx_lower(own, imported->file, node, r->pool, r->failure))
            return false;
        if (!import)
            return nt_fail_memory(r->failure);
        *import = (nt_import){.digest = imported->file->digest, .note = ""};
        node->import = import;
        file_key(node)->data = &own->wiring;
        own->wiring.first_part = next_part;
        next_part += own->wiring.part_count;
    }
    return add_parts(r, lowered, count);
}

void nt_imports_release(nt_imports *imports) {
    for (size_t i = 0; i < imports->count; ++i)
        nt_onnx_file_drop(imports->items[i].file);
}
