/* Cleans names, and numbers those that clash. */
#include "runtime/onnx/import/naming.h"

/* With a '_' before it and a number after, it is within a model's 64. A name's end says the most.
 */
#define LONGEST 56

/* The kinds of what is remembered. */
enum {
    TAKEN = 'n',
    SHARED = 'h'
};

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static char *clean(nt_lowering *l, const char *given, size_t length) {
    char *name = nt_lowering_take(l, LONGEST + 2, 1);
    given += length - nt_min_size(length, LONGEST);
    length = nt_min_size(length, LONGEST);
    char *to = name;
    if (!length || is_digit(*given))
        *to++ = '_';
    for (size_t i = 0; i < length; ++i) {
        /* The later bytes of a character in UTF-8. */
        if (i && (given[i] & 0xc0) == 0x80)
            continue;
        const bool is_letter = nt_lower(given[i]) >= 'a' && nt_lower(given[i]) <= 'z';
        *to++ = (char)(is_letter || is_digit(given[i]) ? given[i] : '_');
    }
    return name;
}

static const char *make_unique(nt_lowering *l, nt_name_set set, const char *base) {
    size_t *count = nt_lowering_recall(l, TAKEN, set, base);
    const char *name = base;
    while (count && nt_lowering_recall(l, TAKEN, set, name))
        name = nt_lowering_got(l, nt_pool_format(&l->pool, "%s_%zu", base, ++*count + 1));
    nt_lowering_remember(l, TAKEN, set, name, nt_lowering_take(l, 1, sizeof *count));
    return name;
}

const char *nt_lowering_name(nt_lowering *l, nt_name_set set, const char *given) {
    return make_unique(l, set, clean(l, given, strlen(given)));
}

/* A cell that is spelt out has the same weights at each step, and one copy stays in the cache. */
static void share_weight(nt_lowering *l, nt_part *part) {
    nt_part_entry *weight = &part->tensors[0];
    const char *shape = nt_shape_text(l, &weight->values->shape);
    weight->same_as = nt_lowering_recall(l, SHARED, (uintptr_t)weight->values->items, shape);
    nt_lowering_remember(
        l, SHARED, (uintptr_t)weight->values->items, shape,
        nt_lowering_got(l, nt_pool_format(&l->pool, "%s.%s", part->name, weight->name)));
}

static void name_part(nt_lowering *l, nt_part *part) {
    static const char ending[] = ".weight";
    const nt_array *first = nt_part_has_parameters(part) ? part->tensors[0].values : NULL;
    const nt_source *weight = first ? nt_item_source(l, first->items[0]) : NULL;
    const char *given = weight && weight->stored ? weight->name : part->label;
    size_t length = strlen(given);
    if (length > strlen(ending) && strcmp(given + length - strlen(ending), ending) == 0)
        length -= strlen(ending);
    const char *own = make_unique(l, NT_NAMES_OF_PARTS, clean(l, given, length));
    part->name = nt_lowering_got(l, nt_pool_format(&l->pool, "%s/%s", l->node->name, own));
    if (first && part->kind == NT_PART_DENSE)
        share_weight(l, part);
}

void nt_parts_name(nt_lowering *l) {
    for (unsigned round = 0; round < 2; ++round) {
        for (size_t i = 0; i < l->part_count; ++i) {
            nt_part *part = l->parts[i];
            if (nt_part_is_read(part) && nt_part_has_parameters(part) == !round)
                name_part(l, part);
        }
    }
}
