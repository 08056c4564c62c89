/* Matches `train` with the weights behind each tensor. A `*` stands only for the weights of layers,
 * since a normaliser, a limit or an exponent is stored in the same way. */
#include "runtime/onnx/import/training.h"

#include "graphs/model/suggest.h"

static const nt_value *patterns_of(const nt_lowering *l) {
    return &((const nt_onnx_config *)l->node->config)->train;
}

/* fnmatch would give a meaning to the brackets and backslashes in names. */
static bool matches(const char *pattern, const char *name) {
    const char *after_star = NULL;
    const char *retry = NULL;
    while (*name) {
        if (*pattern == '*') {
            after_star = ++pattern;
            retry = name;
        } else if (*pattern == *name) {
            ++pattern;
            ++name;
        } else if (after_star) {
            pattern = after_star;
            name = ++retry;
        } else {
            return false;
        }
    }
    return !pattern[strspn(pattern, "*")];
}

/* The last item of `train` that names it, or NULL. Each that does is marked in `used`, or NULL. */
static const nt_value *find_pattern(nt_lowering *l, const nt_source *source, bool with_stars,
                                    bool *used) {
    const nt_value *patterns = patterns_of(l);
    const nt_value *found = NULL;
    nt_lowering_spend(l, source->stored ? patterns->count : 0);
    for (size_t i = 0; source->stored && i < patterns->count; ++i) {
        const char *pattern = patterns->items[i].text;
        if (with_stars ? !matches(pattern, source->name) : strcmp(pattern, source->name) != 0)
            continue;
        found = &patterns->items[i];
        if (used)
            used[i] = true;
    }
    return found;
}

bool nt_training_names_exactly(nt_lowering *l, const nt_source *source) {
    return find_pattern(l, source, false, NULL);
}

static void count_uses(nt_lowering *l, const nt_part_entry *entries) {
    for (; entries->name; ++entries) {
        nt_lowering_spend(l, entries->values->count);
        for (size_t i = 0; i < entries->values->count; ++i) {
            const nt_item item = entries->values->items[i];
            nt_source *source = nt_item_source(l, item);
            if (source->stored && !source->uses)
                source->uses = nt_lowering_take(l, source->size, 1);
            if (source->uses && source->uses[item.index] < 2)
                ++source->uses[item.index];
        }
    }
}

bool nt_training_can_store(const nt_lowering *l, nt_item item) {
    const nt_source *source = nt_item_source(l, item);
    return source->uses && source->uses[item.index] == 1 && !source->folded;
}

static bool choose(nt_lowering *l, const nt_part *part, const nt_array *values, bool *used) {
    const nt_value *named = NULL;
    const char *name = NULL;
    bool all = true;
    for (size_t i = 0; i < values->count; ++i) {
        const nt_source *source = nt_item_source(l, values->items[i]);
        all &= nt_training_can_store(l, values->items[i]);
        if (i && source->id == values->items[i - 1].source)
            continue;
        const nt_value *pattern = find_pattern(l, source, part->kind >= NT_PART_DENSE, used);
        all &= pattern != NULL;
        named = pattern ? pattern : named;
        name = pattern ? source->name : name;
    }
    if (!named || all)
        return named;
    nt_failure_set(l->failure, NT_FAILED_MODEL, &named->place,
                   "'%.200s' cannot be trained, since %s uses it in several places, at several "
                   "steps of a sequence, or as one with a weight that is not trained",
                   name, l->file->path);
    nt_lowering_leave(l);
}

static _Noreturn void refuse_unused(nt_lowering *l, const nt_value *pattern) {
    nt_suggestion suggestion = {.unknown = pattern->text};
    for (size_t i = 0; i < l->part_count; ++i) {
        const nt_part *part = l->parts[i];
        for (const nt_part_entry *tensor = part->tensors; nt_part_is_read(part) && tensor->name;
             ++tensor) {
            const nt_source *source = nt_item_source(l, tensor->values->items[0]);
            if (source->stored && part->kind >= NT_PART_DENSE)
                nt_suggestion_offer(&suggestion, source->name);
        }
    }
    (void)nt_fail_suggesting(l->failure, NT_FAILED_MODEL, &pattern->place, &suggestion,
                             "'%.200s' names no weight of %s that can be trained", pattern->text,
                             l->file->path);
    nt_lowering_leave(l);
}

void nt_training_choose(nt_lowering *l) {
    const nt_value *patterns = patterns_of(l);
    bool *used = nt_lowering_take(l, patterns->count, sizeof *used);
    for (size_t i = 0; i < l->part_count; ++i) {
        if (!nt_part_is_read(l->parts[i]))
            continue;
        count_uses(l, l->parts[i]->keys);
        count_uses(l, l->parts[i]->tensors);
    }
    for (size_t i = 0; patterns->count && i < l->part_count; ++i) {
        nt_part *part = l->parts[i];
        for (nt_part_entry *tensor = part->tensors; nt_part_is_read(part) && tensor->name; ++tensor)
            tensor->trained = choose(l, part, tensor->values, used);
    }
    for (size_t i = 0; i < patterns->count; ++i) {
        if (!used[i])
            refuse_unused(l, &patterns->items[i]);
    }
}
