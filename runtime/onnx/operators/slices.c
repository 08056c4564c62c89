/* Slice. Its start may be known only in a tick, as long as its size is known at load. */
#include "runtime/onnx/operators/indexing.h"

static int64_t clamp_end(int64_t given, int64_t size, int64_t least, int64_t most) {
    given += given < 0 ? size : 0;
    given = given < least ? least : given;
    return given > most ? most : given;
}

static const nt_array *slice_axis(nt_lowering *l, const nt_array *x, size_t axis, int64_t start,
                                  int64_t end, int64_t step) {
    nt_lowering_require(l, step, "a step cannot be 0");
    const int64_t size = (int64_t)x->shape.dims[axis];
    const int64_t back = step < 0;
    start = clamp_end(start, size, 0, size - back);
    end = clamp_end(end, size, -back, size - back);
    size_t *positions = nt_lowering_take(l, (size_t)size, sizeof *positions);
    size_t count = 0;
    for (int64_t at = start; back ? at > end : at < end; at += step)
        positions[count++] = (size_t)at;
    return nt_array_take(l, x, axis, positions, count, NULL);
}

/* The constant that was added to `starts` to give `ends`, or NULL. */
static const nt_array *find_sizes(nt_lowering *l, const nt_array *starts, const nt_array *ends) {
    const nt_part *sum = nt_signal_writer(nt_array_signal(l, ends), NT_PART_COMBINE, NT_ADD);
    const nt_source *moving = nt_array_signal(l, starts);
    const nt_array *sizes = sum ? nt_signal_constant(sum->from[sum->from[0] == moving]) : NULL;
    return sizes && (sum->from[0] == moving || sum->from[1] == moving)
               ? nt_array_broadcast(l, nt_array_reshape(l, sizes, NT_SHAPE(sizes->count)),
                                    NT_SHAPE(starts->count))
               : NULL;
}

static size_t axis_at(nt_lowering *l, nt_integers axes, size_t i, const nt_array *x) {
    nt_lowering_require(l, !axes.count || i < axes.count, "it has more starts than axes");
    return nt_position(l, axes.count ? axes.items[i] : (int64_t)i, x->shape.rank, "axis");
}

static const nt_array *slice_moving(nt_call *c, const nt_array *x, nt_integers axes,
                                    nt_integers steps) {
    nt_lowering *l = c->l;
    const nt_array *starts = nt_call_ranked(c, 1, 1);
    const nt_array *sizes = find_sizes(l, starts, nt_call_input(c, 2));
    for (size_t i = 0; i < steps.count; ++i)
        sizes = steps.items[i] == 1 ? sizes : NULL;
    nt_lowering_require(l, sizes, "its size must be known at load, but depends on an input");
    for (size_t i = 0; i < starts->count; ++i) {
        const size_t axis = axis_at(l, axes, i, x);
        const double size = nt_array_number(l, sizes, i);
        nt_lowering_require(l, size >= 0 && size <= (double)x->shape.dims[axis],
                            "it is longer than its axis %zu", axis);
        const nt_array *indices = nt_array_combine(l, NT_ADD, nt_array_counting(l, (size_t)size),
                                                   nt_array_row(l, starts, i));
        x = nt_array_gather(l, x, axis, indices);
    }
    return x;
}

const nt_array *nt_lower_slice(nt_call *c) {
    const nt_array *x = nt_call_input(c, 0);
    const nt_integers axes = nt_call_list(c, "axes", 3);
    const nt_integers steps = nt_call_list(c, "steps", 4);
    if (nt_call_optional(c, 1) && !nt_array_is_constant(c->l, c->inputs[1]))
        return slice_moving(c, x, axes, steps);
    const nt_integers starts = nt_call_list(c, "starts", 1);
    const nt_integers ends = nt_call_list(c, "ends", 2);
    nt_lowering_require(c->l,
                        ends.count == starts.count && (!steps.count || steps.count == starts.count),
                        "its starts, ends and steps differ in number");
    for (size_t i = 0; i < starts.count; ++i)
        x = slice_axis(c->l, x, axis_at(c->l, axes, i, x), starts.items[i], ends.items[i],
                       steps.count ? steps.items[i] : 1);
    return x;
}
