/* A model's `weights`: its parameters from a checkpoint, or from any safetensors file. */
#include <math.h>
#include <string.h>

#include "graphs/suggest.h"
#include "runtime/engine/snapshot.h"

typedef struct source {
    nt_snapshot file; /* `kept` is NULL unless it is a checkpoint */
    const char *path;
    const nt_place *asked_at;
    nt_failure *failure;
} source;

#define refuse(s, format, ...)                                                                     \
    nt_fail_at((s)->failure, NT_FAILED_DATA, (s)->asked_at, "%s " format, (s)->path, __VA_ARGS__)

static bool all_finite(const nt_tensor *tensor, const char *data) {
    bool finite = true;
    for (size_t i = 0; finite && i < tensor->count; ++i) {
        double wide = 0;
        float narrow = 0;
        if (tensor->element == NT_ELEMENT_F64)
            memcpy(&wide, data + i * sizeof wide, sizeof wide);
        else
            memcpy(&narrow, data + i * sizeof narrow, sizeof narrow);
        finite = isfinite(wide) && isfinite(narrow);
    }
    return finite;
}

static bool load_parameter(const source *s, nt_tensor *tensor) {
    const nt_stored_tensor ours = nt_stored_like(tensor);
    const nt_stored_tensor *saved = NULL;
    const nt_fit fit = nt_snapshot_match(&s->file, &ours, tensor->meaning, &saved);
    char shapes[2][200];
    if (fit == NT_FIT_MISSING)
        return refuse(s, "has no tensor '%s'", tensor->name);
    if (fit == NT_FIT_OTHER_SHAPE)
        return refuse(s, "has '%s' as %s, and the model needs %s", tensor->name,
                      nt_stored_describe(saved, &shapes[0]), nt_stored_describe(&ours, &shapes[1]));
    if (fit == NT_FIT_OTHER_MEANING)
        return refuse(s, "has '%s' for other channels, neurons or edges", tensor->name);
    if (!all_finite(tensor, saved->data))
        return refuse(s, "has a value in '%s' that is not finite", tensor->name);
    memcpy(tensor->image, saved->data, tensor->bytes);
    return true;
}

static bool check_used(const source *s, const nt_plan *plan, size_t index) {
    nt_suggestion suggestion = {.unknown = s->file.contents.tensors[index].name};
    if (s->file.kept && s->file.kept[index].role != NT_TENSOR_PARAMETER)
        return true;
    for (const nt_tensor *tensor = plan->tensors; tensor; tensor = tensor->next) {
        if (tensor->role != NT_TENSOR_PARAMETER)
            continue;
        if (strcmp(tensor->name, suggestion.unknown) == 0)
            return true;
        nt_suggestion_offer(&suggestion, tensor->name);
    }
    return nt_fail_suggesting(s->failure, NT_FAILED_DATA, s->asked_at, &suggestion,
                              "%s has '%.200s', which is no parameter of the model", s->path,
                              suggestion.unknown);
}

bool nt_weights_load(nt_plan *plan, const char *path, const nt_place *asked_at,
                     nt_failure *failure) {
    source s = {.path = path, .asked_at = asked_at, .failure = failure};
    bool loaded = nt_tensor_file_read(&s.file, path, failure);
    for (size_t i = 0; loaded && i < s.file.contents.tensor_count; ++i)
        loaded = check_used(&s, plan, i);
    for (nt_tensor *tensor = plan->tensors; loaded && tensor; tensor = tensor->next)
        loaded = tensor->role != NT_TENSOR_PARAMETER || load_parameter(&s, tensor);
    nt_pool_release(&s.file.pool);
    return loaded;
}

void nt_weights_load_what_fits(nt_plan *plan, const char *path) {
    nt_failure ignored;
    source s = {.path = path, .failure = &ignored};
    const bool read = nt_tensor_file_read(&s.file, path, &ignored);
    for (nt_tensor *tensor = plan->tensors; read && tensor; tensor = tensor->next) {
        if (tensor->role == NT_TENSOR_PARAMETER)
            load_parameter(&s, tensor);
    }
    nt_pool_release(&s.file.pool);
}
