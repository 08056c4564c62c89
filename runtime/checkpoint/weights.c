/* Matches a file's tensors with a plan's parameters, node by node. */
#include "runtime/checkpoint/weights.h"

#include <math.h>
#include <string.h>

#include "graphs/model/suggest.h"
#include "runtime/checkpoint/checkpoint.h"
#include "runtime/checkpoint/column_order.h"
#include "runtime/checkpoint/upgrade.h"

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

static bool check_parameter(const source *s, const nt_tensor *tensor) {
    const nt_stored_tensor ours = nt_stored_like(tensor);
    const nt_stored_tensor *saved = NULL;
    const nt_fit fit = nt_snapshot_match(&s->file, &ours, tensor->fingerprint, &saved);
    char shapes[2][200];
    if (fit == NT_FIT_MISSING)
        return tensor->flags & NT_TENSOR_OPTIONAL ||
               refuse(s, "has no tensor '%s', so it has only a part of node '%s'", tensor->name,
                      tensor->node->name);
    if (fit == NT_FIT_OTHER_SHAPE)
        return refuse(s, "has '%s' as %s, and the model needs %s", tensor->name,
                      nt_stored_describe(saved, &shapes[0]), nt_stored_describe(&ours, &shapes[1]));
    if (fit == NT_FIT_OTHER_FINGERPRINT)
        return refuse(s, "has '%s' for other channels, neurons or edges", tensor->name);
    return all_finite(tensor, saved->data) ||
           refuse(s, "has a value in '%s' that is not finite", tensor->name);
}

static bool is_parameter_of(const nt_tensor *tensor, const nt_node *node) {
    return tensor->role == NT_TENSOR_PARAMETER && tensor->node == node;
}

/* Loads all of the node's parameters, or none. */
static bool load_node(const source *s, const nt_node *node) {
    for (const nt_tensor *tensor = node->plan->tensors; tensor; tensor = tensor->next) {
        if (is_parameter_of(tensor, node) && !check_parameter(s, tensor))
            return false;
    }
    for (nt_tensor *tensor = node->plan->tensors; tensor; tensor = tensor->next) {
        const nt_stored_tensor *saved = is_parameter_of(tensor, node)
                                            ? nt_safetensors_find(&s->file.contents, tensor->name)
                                            : NULL;
        if (saved)
            memcpy(tensor->initial_values, saved->data, tensor->bytes);
        tensor->flags |= saved ? NT_TENSOR_GIVEN : 0U;
    }
    return true;
}

/* Whether the node has parameters, and the file none of them. */
static bool is_left_out(const source *s, const nt_node *node) {
    bool has_parameters = false;
    for (const nt_tensor *tensor = node->plan->tensors; tensor; tensor = tensor->next) {
        if (!is_parameter_of(tensor, node))
            continue;
        if (nt_safetensors_find(&s->file.contents, tensor->name))
            return false;
        has_parameters = true;
    }
    return has_parameters;
}

static bool note_fresh(nt_loaded_weights *loaded, const nt_node *node, nt_pool *pool,
                       nt_failure *failure) {
    const char *listed = loaded->fresh_nodes;
    loaded->fresh_nodes =
        nt_pool_format(pool, "%s%s%s", listed ? listed : "", listed ? ", " : "", node->name);
    return loaded->fresh_nodes || nt_fail_memory(failure);
}

/* A tensor that is left over may be that of a renamed node, which must not pass for a fresh one. */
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

static bool has_parameters(const nt_snapshot *file) {
    bool any = false;
    for (size_t i = 0; i < file->contents.tensor_count; ++i)
        any |= !file->kept || file->kept[i].role == NT_TENSOR_PARAMETER;
    return any;
}

static const nt_stored_tensor *find_fitting(const source *s, const nt_tensor *tensor) {
    const nt_stored_tensor ours = nt_stored_like(tensor);
    const nt_stored_tensor *saved = NULL;
    return nt_snapshot_match(&s->file, &ours, tensor->fingerprint, &saved) == NT_FITS ? saved
                                                                                      : NULL;
}

/* A checkpoint's weights go on learning with what was known of their signals, such as units. */
static void load_what_follows_weights(const source *s, const nt_plan *plan) {
    bool all_given = true;
    for (const nt_tensor *tensor = plan->tensors; tensor; tensor = tensor->next)
        all_given &= !tensor->claim || tensor->flags & NT_TENSOR_GIVEN;
    for (const nt_tensor *tensor = plan->tensors; s->file.kept && tensor; tensor = tensor->next) {
        const bool wanted = tensor->flags & NT_TENSOR_FOLLOWS_WEIGHTS &&
                            (all_given || !nt_node_is_learner(tensor->node));
        const nt_stored_tensor *saved = wanted ? find_fitting(s, tensor) : NULL;
        if (saved)
            memcpy(tensor->initial_values, saved->data, tensor->bytes);
    }
}

static bool load_all(const source *s, nt_loaded_weights *loaded, const nt_plan *plan,
                     nt_pool *pool) {
    for (size_t i = 0; i < s->file.contents.tensor_count; ++i) {
        if (!check_used(s, plan, i))
            return false;
    }
    for (const nt_node *node = plan->nodes; node < plan->nodes + plan->node_count; ++node) {
        const bool left_out = is_left_out(s, node);
        if (left_out && nt_node_import(node))
            continue;
        if (!(left_out ? note_fresh(loaded, node, pool, s->failure) : load_node(s, node)))
            return false;
    }
    if (loaded->fresh_nodes && !has_parameters(&s->file))
        return refuse(s, "has no parameters, for %.200s or any other node", loaded->fresh_nodes);
    load_what_follows_weights(s, plan);
    loaded->digest = s->file.contents.digest;
    return nt_column_order_check(&s->file, plan, s->path, s->asked_at, s->failure);
}

bool nt_weights_load(nt_loaded_weights *loaded, const nt_model_file *file, nt_plan *plan,
                     nt_pool *pool, nt_failure *failure) {
    source s = {.path = file->weights_path, .asked_at = &file->weights->place, .failure = failure};
    const bool good = nt_tensor_file_read(&s.file, s.path, failure) &&
                      nt_snapshot_upgrade(&s.file, failure) && load_all(&s, loaded, plan, pool);
    nt_pool_release(&s.file.pool);
    return good;
}

void nt_weights_load_fitting(const nt_model_file *file, nt_plan *plan) {
    nt_failure ignored;
    source s = {.path = file->weights_path, .failure = &ignored};
    const bool fits = nt_tensor_file_read(&s.file, s.path, &ignored) &&
                      nt_column_order_check(&s.file, plan, s.path, NULL, &ignored);
    for (size_t i = 0; fits && i < plan->node_count; ++i)
        load_node(&s, &plan->nodes[i]);
    nt_pool_release(&s.file.pool);
}
