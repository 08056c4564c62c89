/* SiLU and the norms, as PyTorch, TensorFlow and Flax write them. The part that ends a pattern
 * takes its place, and keeps its own port. Each helper passes a NULL signal on. */
#include "runtime/onnx/import/patterns.h"

#include "kernels/elementwise/functions.h"

static nt_source *operand(const nt_part *part, size_t which) {
    return part ? part->from[which] : NULL;
}

static nt_source *argument_of(const nt_source *signal, nt_function function) {
    return operand(nt_signal_writer(signal, NT_PART_ACTIVATION, (int)function), 0);
}

static void recognise_silu(nt_part *part) {
    for (size_t side = 0; nt_signal_writer(part->ports[0], NT_PART_COMBINE, NT_MUL) && side < 2;
         ++side) {
        if (argument_of(part->from[side], NT_SIGMOID) == part->from[!side])
            nt_part_become(part, NT_PART_ACTIVATION, NT_SILU, part->from[!side]);
    }
}

/* The signal with a value for each row, of which this one repeats each over its row. */
static nt_source *before_broadcast(nt_lowering *l, nt_source *signal) {
    const nt_part *gather = nt_signal_writer(signal, NT_PART_GATHER, 0);
    if (!gather)
        return signal->size == 1 ? signal : NULL;
    const size_t width = signal->size / gather->from[0]->size;
    bool repeats = gather->from_count == 1 && width * gather->from[0]->size == signal->size;
    nt_lowering_spend(l, signal->size);
    for (size_t i = 0; repeats && i < signal->size; ++i)
        repeats = (size_t)nt_array_number(l, nt_part_get(gather->keys, "channels"), i) == i / width;
    return repeats ? gather->from[0] : NULL;
}

/* Some exporters compute the same difference twice. */
static bool is_same(const nt_source *a, const nt_source *b) {
    const nt_part *left = nt_signal_writer(a, NT_PART_COMBINE, NT_SUB);
    const nt_part *right = nt_signal_writer(b, NT_PART_COMBINE, NT_SUB);
    return a == b ||
           (left && right && left->from[0] == right->from[0] && left->from[1] == right->from[1]);
}

/* The other operand of a function of a single constant, which goes to `number`. */
static nt_source *beside_number(const nt_lowering *l, const nt_source *signal,
                                nt_binary_function function, double *number) {
    const nt_part *part = nt_signal_writer(signal, NT_PART_COMBINE, (int)function);
    const size_t side = function == NT_DIV || nt_signal_constant(operand(part, 1));
    const nt_array *constant = nt_signal_constant(operand(part, side));
    if (!constant || constant->count != 1)
        return NULL;
    *number = nt_array_number(l, constant, 0);
    return operand(part, !side);
}

/* What a signal is the mean of, row by row. */
static nt_source *averaged(const nt_lowering *l, const nt_source *signal) {
    double count = 0;
    nt_source *summed = operand(
        nt_signal_writer(beside_number(l, signal, NT_DIV, &count), NT_PART_REDUCE, NT_PART_SUM), 0);
    return summed && count * signal->size == summed->size
               ? summed
               : operand(nt_signal_writer(signal, NT_PART_REDUCE, NT_PART_MEAN), 0);
}

static bool is_square(const nt_source *signal, const nt_source *x) {
    const nt_part *product = nt_signal_writer(signal, NT_PART_COMBINE, NT_MUL);
    return is_same(argument_of(signal, NT_SQUARE), x) ||
           (is_same(operand(product, 0), x) && is_same(operand(product, 1), x));
}

/* Whether it is mean(x^2) - mean^2, perhaps kept from going below 0. */
static bool is_quick_variance(const nt_lowering *l, const nt_source *signal, const nt_source *x,
                              const nt_source *mean) {
    double least = 1;
    const nt_source *unbounded = beside_number(l, signal, NT_MAX, &least);
    const nt_part *difference =
        nt_signal_writer(least == 0 ? unbounded : signal, NT_PART_COMBINE, NT_SUB);
    return difference && difference->from[0]->size == mean->size &&
           is_square(averaged(l, difference->from[0]), x) && is_square(difference->from[1], mean);
}

/* Makes a norm of `part`, which is y / root, if that root is sqrt(mean(y^2) + epsilon). */
static void try_norm(nt_lowering *l, nt_part *part, nt_source *y, const nt_source *root) {
    double epsilon = 0;
    const nt_source *variance = beside_number(l, argument_of(root, NT_SQRT), NT_ADD, &epsilon);
    if (!variance || !(epsilon >= 1e-30 && epsilon <= 1e30) || y->size != part->ports[0]->size)
        return;
    const nt_part *difference = nt_signal_writer(y, NT_PART_COMBINE, NT_SUB);
    nt_source *x = operand(difference, 0);
    const nt_source *mean = difference ? before_broadcast(l, difference->from[1]) : NULL;
    const bool centred = mean && mean->size == variance->size && averaged(l, mean) == x;
    if (!is_square(averaged(l, variance), y) &&
        !(centred && is_quick_variance(l, variance, x, mean)))
        return;
    nt_part_become(part, centred ? NT_PART_LAYER_NORM : NT_PART_RMS_NORM, 0, centred ? x : y);
    nt_part_set(l, part, "epsilon", epsilon);
    nt_part_set(l, part, "positions", variance->size);
}

static void recognise_norm(nt_lowering *l, nt_part *part) {
    if (nt_signal_writer(part->ports[0], NT_PART_COMBINE, NT_DIV))
        try_norm(l, part, part->from[0], before_broadcast(l, part->from[1]));
    for (size_t side = 0; nt_signal_writer(part->ports[0], NT_PART_COMBINE, NT_MUL) && side < 2;
         ++side)
        try_norm(l, part, part->from[side],
                 argument_of(before_broadcast(l, part->from[!side]), NT_RECIPROCAL));
}

void nt_parts_recognise(nt_lowering *l) {
    for (size_t i = 0; i < l->part_count; ++i) {
        recognise_silu(l->parts[i]);
        recognise_norm(l, l->parts[i]);
    }
}
