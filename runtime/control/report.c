/* Compares two versions of a model, key by key and tensor by tensor. */
#include "runtime/control/report.h"

#include <string.h>

#include "graphs/plan/reload.h"

#define SHOWN_TEXT 80

static bool is_there(const nt_entry *entry) {
    return entry && (entry->text || entry->given);
}

static bool differs(const nt_entry *a, const nt_entry *b) {
    return is_there(a) != is_there(b) || (is_there(a) && a->digest != b->digest);
}

static bool has_prefix(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool network_differs(const nt_model_file *old, const nt_model_file *file, size_t node) {
    const nt_network *before = nt_model_file_network(old, file->model.nodes[node].name);
    return before && file->networks[node] && before != file->networks[node];
}

static bool wiring_differs(const nt_model_file *old, const nt_model_file *file, size_t node) {
    const nt_network *before = nt_model_file_network(old, file->model.nodes[node].name);
    return network_differs(old, file, node) && before->wiring != file->networks[node]->wiring;
}

static nt_effect effect_of(const nt_entries *these, const nt_entries *others) {
    nt_effect effect = NT_EFFECT_NONE;
    for (uint32_t i = 0; i < these->paths.count; ++i) {
        const char *path = nt_names_text(&these->paths, i);
        const nt_entry *entry = &these->items[i];
        const nt_entry *other = nt_entries_find(others, path);
        if (!differs(entry, other))
            continue;
        if (!(entry->flags & (NT_KEY_LIVE | NT_KEY_INITIAL)) &&
            (has_prefix(path, "nodes.") || strcmp(path, "seed") == 0 ||
             (other && has_prefix(path, "outputs."))))
            return NT_EFFECT_OUTPUTS;
        effect = NT_EFFECT_SOME;
    }
    return effect;
}

nt_effect nt_edit_effect(const nt_model_file *old, const nt_model_file *file) {
    for (size_t i = 0; i < file->model.node_count; ++i) {
        if (wiring_differs(old, file, i))
            return NT_EFFECT_OUTPUTS;
    }
    const nt_effect forth = effect_of(&file->entries, &old->entries);
    const nt_effect back = effect_of(&old->entries, &file->entries);
    const nt_effect effect = forth > back ? forth : back;
    if (effect == NT_EFFECT_NONE && !nt_model_file_same_networks(old, file))
        return NT_EFFECT_SOME;
    return effect;
}

/* The keys of a mapping that is itself new or gone are not worth a line each. */
static bool has_parent_in(const nt_entries *entries, const char *path) {
    const char *dot = strrchr(path, '.');
    const uint32_t parent =
        dot ? nt_names_find(&entries->paths, path, (size_t)(dot - path)) : NT_NO_NAME;
    return !dot || (parent != NT_NO_NAME && is_there(&entries->items[parent]));
}

static void print_value(FILE *to, const nt_entry *entry) {
    const char *text = entry && entry->text ? entry->text : "null";
    for (size_t i = 0; text[i] && i < SHOWN_TEXT; ++i)
        fputc((unsigned char)text[i] < ' ' ? '?' : text[i], to);
    fputs(strlen(text) > SHOWN_TEXT ? "..." : "", to);
}

static void print_key(FILE *to, const char *path, const nt_entry *before, const nt_entry *now) {
    const nt_entry *either = is_there(now) ? now : before;
    fprintf(to, "  %s: ", path);
    if (!either->text) {
        fputs(is_there(now) ? "added\n" : "removed\n", to);
        return;
    }
    print_value(to, before);
    fputs(" -> ", to);
    print_value(to, now);
    fputs(either->flags & NT_KEY_INITIAL ? " (only affects initialisation)\n" : "\n", to);
}

void nt_report_keys(FILE *to, const nt_model_file *old, const nt_model_file *file) {
    for (uint32_t i = 0; i < file->entries.paths.count; ++i) {
        const char *path = nt_names_text(&file->entries.paths, i);
        const nt_entry *before = nt_entries_find(&old->entries, path);
        if (differs(before, &file->entries.items[i]) && has_parent_in(&old->entries, path))
            print_key(to, path, before, &file->entries.items[i]);
    }
    for (uint32_t i = 0; i < old->entries.paths.count; ++i) {
        const char *path = nt_names_text(&old->entries.paths, i);
        if (is_there(&old->entries.items[i]) && !nt_entries_find(&file->entries, path) &&
            has_parent_in(&file->entries, path))
            print_key(to, path, &old->entries.items[i], NULL);
    }
    for (size_t i = 0; i < file->model.node_count; ++i) {
        if (network_differs(old, file, i))
            fprintf(to, "  nodes.%s: its network was loaded anew\n", file->model.nodes[i].name);
    }
    for (size_t i = 0; i < file->override_count; ++i) {
        const char *override = file->overrides[i];
        if (!nt_tree_equal(nt_tree_at(old->written, override), nt_tree_at(file->written, override)))
            fprintf(to, "  an edit has no effect, since the override '%s' wins\n", override);
    }
}

typedef enum fate {
    UNTOLD,
    KEPT,
    FRESH,
    DROPPED
} fate;

/* `next` is the plan after the tensor's own, or NULL. A parameter's moments go with it, unless the
 * optimizer starts fresh, which its `steps` show. So do its units. */
static fate fate_of(const nt_tensor *tensor, const nt_plan *next,
                    const nt_tensor_matches *matches) {
    if (tensor->role == NT_TENSOR_CONSTANT || tensor->parameter ||
        nt_tensor_is_bookkeeping(tensor) ||
        (tensor->flags & NT_TENSOR_FOLLOWS_WEIGHTS && nt_node_is_learner(tensor->node)))
        return UNTOLD;
    if (next)
        return nt_plan_find_tensor(next, tensor->name) ? KEPT : DROPPED;
    return nt_tensor_starts_fresh(tensor, matches) ? FRESH : KEPT;
}

static bool of_same_node(const nt_tensor *a, const nt_tensor *b) {
    return strncmp(a->name, b->name, strcspn(a->name, ".") + 1) == 0;
}

/* If all of a node's tensors fare alike, its name stands for them. */
static void print_fate(FILE *to, const char *title, fate wanted, const nt_plan *plan,
                       const nt_plan *next, const nt_tensor_matches *matches) {
    size_t listed = 0;
    for (const nt_tensor *tensor = plan->tensors; tensor; tensor = tensor->next) {
        if (fate_of(tensor, next, matches) != wanted)
            continue;
        const nt_tensor *first = NULL;
        bool alike = true;
        for (const nt_tensor *other = plan->tensors; alike && other; other = other->next) {
            const fate its = of_same_node(tensor, other) ? fate_of(other, next, matches) : UNTOLD;
            first = first || its == UNTOLD ? first : other;
            alike = its == UNTOLD || its == wanted;
        }
        if (!alike || first == tensor)
            fprintf(to, "%s%.*s", listed++ ? ", " : title,
                    (int)strcspn(tensor->name, alike ? "." : ""), tensor->name);
    }
    fputs(listed ? "\n" : "", to);
}

void nt_report_tensors(FILE *to, const nt_plan *old, const nt_plan *plan,
                       const nt_tensor_matches *matches) {
    print_fate(to, "  kept: ", KEPT, plan, NULL, matches);
    print_fate(to, "  started fresh: ", FRESH, plan, NULL, matches);
    print_fate(to, "  dropped: ", DROPPED, old, plan, matches);
}

void nt_report_warnings(FILE *to, const nt_plan *old, const nt_plan *plan) {
    const char *known = old->warnings ? old->warnings : "";
    for (const char *line = plan->warnings; line && *line;) {
        const size_t length = strcspn(line, "\n") + 1;
        if (!memmem(known, strlen(known), line, length))
            fprintf(to, "  warning: %.*s", (int)length, line);
        line += length;
    }
}

void nt_report_plugins(FILE *to, const nt_plugin_set *old, const nt_plugin_set *set) {
    for (size_t i = 0; i < set->count; ++i) {
        const nt_plugin_instance *plugin = set->items[i];
        const nt_plugin_instance *before = nt_plugins_predecessor(old, plugin);
        if (before != plugin)
            fprintf(to, "  plugin '%s' %s\n", plugin->host.name,
                    !before         ? "started fresh"
                    : plugin->state ? "was made anew, and kept its state"
                                    : "was made anew");
    }
}
