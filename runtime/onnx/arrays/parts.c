/* Adds parts, and picks the cheapest that bring an array's items together. */
#include "runtime/onnx/arrays/parts.h"

#include "kernels/support/random.h"

/* A concat takes a step for each source. */
#define MOST_JOINED 4

nt_part *nt_part_add(nt_lowering *l, nt_part_kind kind, size_t size, nt_source *const *from,
                     size_t from_count) {
    nt_lowering_require(l, size && size <= NT_MAX_CHANNELS,
                        "it needs %zu values in a tick, and a signal has between 1 and 2^24", size);
    nt_part *part = nt_lowering_take(l, 1, sizeof *part);
    *part = (nt_part){.kind = kind,
                      .label = l->at && l->at->n_output ? l->at->output[0] : "output",
                      .origin = l->at,
                      .from = nt_lowering_take(l, from_count, sizeof(nt_source *)),
                      .from_count = from_count,
                      .ports = {nt_lowering_add_source(l, size)}};
    part->ports[0]->part = part;
    for (size_t i = 0; i < from_count; ++i)
        part->from[i] = from[i];
    nt_lowering_check(
        l, nt_reserve(&l->parts, &l->part_capacity, l->part_count + 1, sizeof(nt_part *)));
    return l->parts[l->part_count++] = part;
}

nt_part *nt_part_add_on(nt_lowering *l, nt_part_kind kind, size_t size, const nt_array *x) {
    nt_source *signal = nt_array_signal(l, x);
    return nt_part_add(l, kind, size, &signal, 1);
}

void nt_part_become(nt_part *part, nt_part_kind kind, int function, nt_source *source) {
    *part = (nt_part){
        kind, function, part->label, part->origin, part->from, 1, .ports = {part->ports[0]}};
    part->from[0] = source;
}

static size_t find_entry(const nt_part_entry *entries, const char *name) {
    size_t i = 0;
    while (entries[i].name && strcmp(entries[i].name, name) != 0)
        ++i;
    return i;
}

void nt_part_put(nt_part_entry *entries, const char *name, const nt_array *values) {
    if (values)
        entries[find_entry(entries, name)] = (nt_part_entry){.name = name, .values = values};
}

const nt_array *nt_part_get(const nt_part_entry *entries, const char *name) {
    return entries[find_entry(entries, name)].values;
}

void nt_part_set(nt_lowering *l, nt_part *part, const char *key, double number) {
    nt_part_put(part->keys, key, nt_array_scalar(l, NT_ONNX_F64, number));
}

size_t nt_part_size(const nt_lowering *l, const nt_part *part, const char *key) {
    return (size_t)nt_array_number(l, nt_part_get(part->keys, key), 0);
}

static nt_source *add_constant(nt_lowering *l, const nt_array *a) {
    nt_part *part = nt_part_add(l, NT_PART_CONSTANT, a->count, NULL, 0);
    nt_part_set(l, part, "size", (double)a->count);
    nt_part_put(part->tensors, "value", a);
    return part->ports[0];
}

/* How many items from `first` on are neighbours in one source. */
static size_t run_length(const nt_array *a, size_t first) {
    const nt_item start = a->items[first];
    size_t length = 1;
    while (first + length < a->count &&
           nt_item_equal(a->items[first + length],
                         (nt_item){start.source, start.index + (uint32_t)length}))
        ++length;
    return length;
}

static nt_source *add_slice(nt_lowering *l, const nt_array *a) {
    nt_source *whole = nt_item_source(l, a->items[0]);
    if (a->count == whole->size)
        return whole;
    nt_part *part = nt_part_add(l, NT_PART_SLICE, a->count, &whole, 1);
    nt_part_set(l, part, "start", a->items[0].index);
    nt_part_set(l, part, "size", (double)a->count);
    return part->ports[0];
}

/* NULL unless the array is a few whole signals, side by side. */
static nt_source *try_concat(nt_lowering *l, const nt_array *a) {
    nt_source *joined[MOST_JOINED];
    size_t count = 0;
    for (size_t first = 0; first < a->count; first += joined[count++]->size) {
        nt_source *source = nt_item_source(l, a->items[first]);
        if (count == MOST_JOINED || source->numbers || run_length(a, first) != source->size)
            return NULL;
        joined[count] = source;
    }
    return nt_part_add(l, NT_PART_CONCAT, a->count, joined, count)->ports[0];
}

/* The constants among the items become one more source, which comes last. */
static nt_source *add_gather(nt_lowering *l, const nt_array *a) {
    size_t *starts = nt_lowering_take(l, l->source_count, sizeof *starts); /* plus 1 */
    nt_source **from =
        nt_lowering_take(l, nt_min_size(a->count, l->source_count) + 1, sizeof(nt_source *));
    size_t count = 0;
    size_t width = 0;
    size_t fixed = 0;
    for (size_t i = 0; i < a->count; ++i) {
        nt_source *source = nt_item_source(l, a->items[i]);
        fixed += source->numbers != NULL;
        if (source->numbers || starts[source->id])
            continue;
        from[count++] = source;
        starts[source->id] = width + 1;
        width += source->size;
    }
    nt_item *items = NULL;
    const nt_array *constants = nt_array_new(l, a->type, NT_SHAPE(fixed), &items);
    double *numbers = NULL;
    const nt_array *channels = nt_array_constant(l, NT_ONNX_I64, NT_SHAPE(a->count), &numbers);
    for (size_t i = 0; i < a->count; ++i) {
        const nt_item item = a->items[i];
        const bool is_fixed = nt_item_source(l, item)->numbers;
        numbers[i] = (double)(is_fixed ? width++ : starts[item.source] - 1 + item.index);
        if (is_fixed)
            *items++ = item;
    }
    if (fixed)
        from[count++] = add_constant(l, constants);
    nt_part *part = nt_part_add(l, NT_PART_GATHER, a->count, from, count);
    nt_part_put(part->keys, "channels", channels);
    return part->ports[0];
}

static nt_source *make_signal(nt_lowering *l, const nt_array *a) {
    if (nt_array_is_constant(l, a))
        return add_constant(l, a);
    if (run_length(a, 0) == a->count)
        return add_slice(l, a);
    nt_source *joined = try_concat(l, a);
    return joined ? joined : add_gather(l, a);
}

typedef struct made_signal {
    const nt_array *array;
    nt_source *signal;
} made_signal;

/* The same items always give the same signal, which is what lets patterns be matched. */
nt_source *nt_array_signal(nt_lowering *l, const nt_array *a) {
    nt_lowering_require(l, a->count, "a tensor of shape %s has no values to compute with",
                        nt_shape_text(l, &a->shape));
    const size_t bytes = a->count * sizeof *a->items;
    nt_lowering_spend(l, a->count);
    const uint64_t hash = nt_hash(0, a->items, bytes);
    const made_signal *earlier = nt_lowering_recall(l, 's', hash, "");
    if (earlier && earlier->array->count == a->count &&
        memcmp(earlier->array->items, a->items, bytes) == 0)
        return earlier->signal;
    made_signal *made = nt_lowering_take(l, 1, sizeof *made);
    *made = (made_signal){a, make_signal(l, a)};
    nt_lowering_remember(l, 's', hash, "", made);
    return made->signal;
}

void nt_parts_count_readers(nt_lowering *l, nt_source *const *outputs, size_t count) {
    for (size_t i = 0; i < l->source_count; ++i)
        l->sources[i]->readers = 0;
    for (size_t i = 0; i < count; ++i)
        ++outputs[i]->readers;
    for (size_t i = l->part_count; i--;) {
        const nt_part *part = l->parts[i];
        for (size_t k = 0; nt_part_is_read(part) && k < part->from_count; ++k)
            ++part->from[k]->readers;
    }
}
