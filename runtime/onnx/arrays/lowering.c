/* A lowering's memory, its tables, and its way out. */
#include "runtime/onnx/arrays/lowering.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

nt_lowering *nt_lowering_start(const nt_onnx_file *file, const nt_model_node *node,
                               nt_failure *failure) {
    nt_lowering *l = nt_allocate(1, sizeof *l);
    if (!l) {
        (void)nt_fail_memory(failure);
        return NULL;
    }
    l->file = file;
    l->model = file->model;
    l->node = node;
    l->failure = failure;
    l->budget = nt_onnx_budget_for(file->bytes, &l->pool);
    return l;
}

void nt_lowering_end(nt_lowering *l) {
    free(l->sources);
    free(l->parts);
    nt_name_map_release(&l->known);
    nt_pool_release(&l->pool);
    free(l);
}

void nt_lowering_leave(nt_lowering *l) {
    longjmp(l->escape, 1);
}

void nt_lowering_refuse(nt_lowering *l, const char *format, ...) {
    char cause[sizeof l->failure->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    const nt_place *place = &((const nt_onnx_config *)l->node->config)->file.place;
    /* A file that is opened as a model has no place but itself. */
    nt_failure_set(l->failure, NT_FAILED_DATA, nt_path_is_onnx(place->file) ? NULL : place,
                   "%s: ", l->file->path);
    const nt_onnx_node *at = l->at;
    if (at)
        nt_failure_append(l->failure, "%.40s '%.120s': ", nt_onnx_text(at->op_type),
                          *nt_onnx_text(at->name) || !at->n_output ? nt_onnx_text(at->name)
                                                                   : at->output[0]);
    nt_failure_append(l->failure, "%s", cause);
    nt_lowering_leave(l);
}

void nt_lowering_lack_memory(nt_lowering *l) {
    if (l->budget.overdrawn)
        nt_lowering_refuse(l, "the graph needs more memory than a file of its size may have");
    (void)nt_fail_memory(l->failure);
    nt_lowering_leave(l);
}

void *nt_lowering_take(nt_lowering *l, size_t count, size_t size) {
    return nt_lowering_got(l, nt_onnx_budget_take(&l->budget, count, size));
}

void nt_lowering_spend(nt_lowering *l, size_t steps) {
    nt_lowering_check(l, nt_onnx_budget_spend(&l->budget, steps, 1));
}

nt_source *nt_lowering_add_source(nt_lowering *l, size_t size) {
    nt_source *source = nt_lowering_take(l, 1, sizeof *source);
    nt_lowering_check(
        l, nt_reserve(&l->sources, &l->source_capacity, l->source_count + 1, sizeof(nt_source *)));
    *source = (nt_source){.id = (uint32_t)l->source_count, .size = (uint32_t)size};
    l->sources[l->source_count++] = source;
    return source;
}

static const char *key_of(nt_lowering *l, char kind, uint64_t number, const char *name) {
    const size_t size = strlen(name) + 24;
    char *key = nt_lowering_take(l, size, 1);
    snprintf(key, size, "%c%" PRIx64 ":%s", kind, number, name);
    return key;
}

void nt_lowering_remember(nt_lowering *l, char kind, uint64_t number, const char *name,
                          const void *thing) {
    nt_lowering_check(l, nt_name_map_add(&l->known, key_of(l, kind, number, name), (void *)thing));
}

void *nt_lowering_recall(nt_lowering *l, char kind, uint64_t number, const char *name) {
    const char *key = key_of(l, kind, number, name);
    return nt_name_map_find(&l->known, key, strlen(key));
}
