/* Turns a draft into a connectome: neurons in id order, edges in rows, repeated pairs summed. */
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "kernels/support/buckets.h"
#include "runtime/connectome/draft.h"

static bool is_integer(const char *id) {
    id += *id == '-';
    return *id && !id[strspn(id, "0123456789")];
}

static int by_bytes(const void *left, const void *right, void *ids) {
    return strcmp(nt_names_text(ids, *(const uint32_t *)left),
                  nt_names_text(ids, *(const uint32_t *)right));
}

/* Compares digits, so that ids of any length keep their order. 7 and 007 go by their bytes. */
static int by_value(const void *left, const void *right, void *ids) {
    const char *a = nt_names_text(ids, *(const uint32_t *)left);
    const char *b = nt_names_text(ids, *(const uint32_t *)right);
    bool negative = *a == '-';
    if (negative != (*b == '-'))
        return negative ? -1 : 1;
    while (*a == '-' || *a == '0')
        ++a;
    while (*b == '-' || *b == '0')
        ++b;
    size_t a_length = strlen(a);
    size_t b_length = strlen(b);
    int order = a_length == b_length ? strcmp(a, b) : a_length < b_length ? -1 : 1;
    if (!order)
        return by_bytes(left, right, ids);
    return negative ? -order : order;
}

static bool number_neurons(nt_draft *draft, nt_connectome *connectome) {
    uint32_t count = connectome->neurons = draft->ids.count;
    draft->order = nt_allocate(count, sizeof *draft->order);
    uint32_t *final = nt_allocate(count, sizeof *final);
    connectome->positions = draft->positions ? nt_allocate(count, sizeof *draft->positions) : NULL;
    bool room = draft->order && final && !draft->positions == !connectome->positions;
    bool integers = true;
    for (uint32_t i = 0; room && i < count; ++i) {
        draft->order[i] = i;
        integers = integers && is_integer(nt_names_text(&draft->ids, i));
    }
    if (room)
        qsort_r(draft->order, count, sizeof *draft->order, integers ? by_value : by_bytes,
                &draft->ids);
    for (uint32_t i = 0; room && i < count; ++i) {
        uint32_t old = draft->order[i];
        final[old] = i;
        if (connectome->positions)
            memcpy(connectome->positions + 2 * (size_t)i, draft->positions[old],
                   sizeof *draft->positions);
        room = nt_names_add(&connectome->ids, nt_names_text(&draft->ids, old),
                            nt_names_length(&draft->ids, old)) != NT_NO_NAME;
    }
    for (size_t i = 0; room && i < draft->edge_count; ++i) {
        draft->edges[i].source = final[draft->edges[i].source];
        draft->edges[i].target = final[draft->edges[i].target];
    }
    free(final);
    return room;
}

static int ascending(const void *left, const void *right) {
    uint64_t a = *(const uint64_t *)left;
    uint64_t b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

static void sort_row(uint64_t *keys, size_t count) {
    for (size_t i = 1; i < count; ++i) {
        if (keys[i - 1] > keys[i]) {
            qsort(keys, count, sizeof *keys, ascending);
            return;
        }
    }
}

/* Each key is a row's target, and below it the row's number, so that a pair sums in file order. */
static bool merge_row(const nt_draft *draft, nt_connectome *c, const uint64_t *keys, size_t count) {
    for (size_t i = 0; i < count;) {
        const nt_draft_edge *first = &draft->edges[(uint32_t)keys[i]];
        double sum = first->weight;
        for (++i; i < count && keys[i] >> 32 == first->target; ++i)
            sum += draft->edges[(uint32_t)keys[i]].weight;
        if (fabs(sum) > FLT_MAX) {
            return nt_fail(draft->loader->failure, NT_FAILED_DATA,
                           "%s: the weights from '%s' to '%s' add up to more than an f32 holds",
                           draft->edges_path, nt_names_text(&c->ids, first->source),
                           nt_names_text(&c->ids, first->target));
        }
        c->targets[c->edges] = first->target;
        c->weights[c->edges++] = (float)sum;
    }
    return true;
}

static bool make_rows(const nt_draft *draft, nt_connectome *c, uint64_t *keys) {
    uint32_t *start = c->row_start;
    for (size_t i = 0; i < draft->edge_count; ++i)
        ++start[draft->edges[i].source];
    nt_buckets_open(start, c->neurons);
    for (size_t i = 0; i < draft->edge_count; ++i)
        keys[start[draft->edges[i].source]++] = (uint64_t)draft->edges[i].target << 32 | i;
    for (uint32_t source = 0, begin = 0; source < c->neurons; ++source) {
        uint32_t end = start[source];
        start[source] = c->edges;
        sort_row(keys + begin, end - begin);
        if (!merge_row(draft, c, keys + begin, end - begin))
            return false;
        begin = end;
    }
    start[c->neurons] = c->edges;
    return true;
}

bool nt_draft_finish(nt_draft *draft, nt_connectome *connectome) {
    if (!number_neurons(draft, connectome))
        return nt_fail_memory(draft->loader->failure);
    nt_names_release(&draft->ids);
    connectome->row_start = nt_allocate((size_t)connectome->neurons + 1, sizeof(uint32_t));
    connectome->targets = nt_allocate(draft->edge_count, sizeof(uint32_t));
    connectome->weights = nt_allocate(draft->edge_count, sizeof(float));
    uint64_t *keys = nt_allocate(draft->edge_count, sizeof *keys);
    bool room = connectome->row_start && connectome->targets && connectome->weights && keys;
    bool done = room ? make_rows(draft, connectome, keys) : nt_fail_memory(draft->loader->failure);
    free(keys);
    return done;
}
