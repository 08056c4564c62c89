/* Gemm, MatMul and Einsum. */
#include "runtime/onnx/operators/operators.h"

static const nt_array *matrix(nt_call *c, size_t input, bool transposed) {
    const nt_array *a = nt_call_input(c, input);
    nt_lowering_require(c->l, a->shape.rank == 2,
                        "its input %zu has the shape %s, which is no matrix", input + 1,
                        nt_shape_text(c->l, &a->shape));
    return nt_array_move_axis(c->l, a, 0, transposed);
}

const nt_array *nt_lower_gemm(nt_call *c) {
    nt_lowering *l = c->l;
    const nt_array *a = matrix(c, 0, nt_call_integer(c, "transA", 0));
    const nt_array *b = matrix(c, 1, !nt_call_integer(c, "transB", 0));
    const nt_array *y = nt_array_is_constant(l, a)
                            ? nt_array_move_axis(l, nt_array_linear(l, b, a, NULL), 0, 1)
                            : nt_array_linear(l, a, b, NULL);
    y = nt_array_adjust(l, NT_MUL, y, nt_call_float(c, "alpha", 1));
    const double beta = nt_call_float(c, "beta", 1);
    const nt_array *bias = nt_call_optional(c, 2);
    nt_call_attribute(c, "broadcast"); /* before opset 7, it allowed what is now always allowed */
    if (!bias || beta == 0)
        return y;
    return nt_array_combine(
        l, NT_ADD, y, nt_array_broadcast(l, nt_array_adjust(l, NT_MUL, bias, beta), y->shape));
}

const nt_array *nt_lower_matmul(nt_call *c) {
    return nt_array_matmul(c->l, nt_call_input(c, 0), nt_call_input(c, 1));
}

#define LAST_LABEL ((char)'z')

/* An operand of Einsum, with a label for each axis. Those of "..." count up from 1, from the last.
 */
typedef struct operand {
    const nt_array *array;
    char labels[NT_ARRAY_MAX_RANK + 1];
} operand;

static void add_label(nt_lowering *l, char *labels, char label) {
    const size_t count = strlen(labels);
    nt_lowering_require(l, count < NT_ARRAY_MAX_RANK, "its equation has too many labels");
    nt_lowering_require(l, !strchr(labels, label),
                        "a label that repeats within one term does not work");
    labels[count] = label;
}

static bool is_letter(char c) {
    return nt_lower(c) >= 'a' && nt_lower(c) <= 'z';
}

static size_t count_letters(const char *term, size_t length) {
    size_t count = 0;
    for (size_t i = 0; i < length; ++i)
        count += is_letter(term[i]);
    return count;
}

static void read_labels(nt_lowering *l, const char *term, size_t length, size_t unnamed,
                        char *labels) {
    for (size_t i = 0; i < length; ++i) {
        if (is_letter(term[i]))
            add_label(l, labels, term[i]);
        for (; term[i] == '.' && unnamed; --unnamed)
            add_label(l, labels, (char)unnamed);
    }
}

static size_t size_of(const operand *o, char label) {
    const char *at = strchr(o->labels, label);
    return at ? o->array->shape.dims[at - o->labels] : 1;
}

/* With its axes in the order of `labels`, which has all of its own, and size 1 for the others. */
static const nt_array *arranged(nt_lowering *l, const operand *o, const char *labels) {
    size_t order[NT_ARRAY_MAX_RANK] = {0};
    size_t count = 0;
    nt_shape shape = {0};
    for (const char *label = labels; *label; ++label) {
        const char *at = strchr(o->labels, *label);
        if (at)
            order[count++] = (size_t)(at - o->labels);
        nt_shape_append(l, &shape, size_of(o, *label));
    }
    return nt_array_reshape(l, nt_array_transpose(l, o->array, order), shape);
}

/* As [batch, rows, summed], where each of those is a group of labels. */
static const nt_array *grouped(nt_lowering *l, const operand *o, const operand *other,
                               const char *const groups[3]) {
    char labels[NT_ARRAY_MAX_RANK + 1] = {0};
    nt_shape shape = {0};
    size_t sizes[] = {1, 1, 1};
    for (size_t g = 0; g < 3; ++g) {
        for (const char *label = groups[g]; *label; ++label) {
            const size_t size =
                size_of(o, *label) == 1 ? size_of(other, *label) : size_of(o, *label);
            add_label(l, labels, *label);
            nt_shape_append(l, &shape, size);
            sizes[g] *= size;
        }
    }
    return nt_array_reshape(l, nt_array_broadcast(l, arranged(l, o, labels), shape),
                            NT_SHAPE(sizes[0], sizes[1], sizes[2]));
}

/* The product of two operands, summed over each label that is not `kept`. */
static operand contract(nt_lowering *l, const operand *a, const operand *b, const bool *kept) {
    enum {
        BATCH,
        LEFT,
        RIGHT,
        SUMMED,
        GROUPS
    };
    char groups[GROUPS][NT_ARRAY_MAX_RANK + 1] = {0};
    for (char label = 1; label <= LAST_LABEL; ++label) {
        const bool left = strchr(a->labels, label);
        const bool right = strchr(b->labels, label);
        const int own = left ? LEFT : RIGHT;
        const int group = left && right ? BATCH : own;
        if (left || right)
            add_label(l, groups[kept[(int)label] ? group : SUMMED], label);
    }
    const nt_array *rows =
        grouped(l, a, b, (const char *[]){groups[BATCH], groups[LEFT], groups[SUMMED]});
    const nt_array *columns =
        grouped(l, b, a, (const char *[]){groups[BATCH], groups[RIGHT], groups[SUMMED]});
    operand product = {nt_array_matmul(l, rows, nt_array_move_axis(l, columns, 1, 2)), {0}};
    nt_shape shape = {0};
    for (int g = BATCH; g < SUMMED; ++g) {
        for (const char *label = groups[g]; *label; ++label) {
            add_label(l, product.labels, *label);
            nt_shape_append(l, &shape, size_of(size_of(a, *label) == 1 ? b : a, *label));
        }
    }
    product.array = nt_array_reshape(l, product.array, shape);
    return product;
}

const nt_array *nt_lower_einsum(nt_call *c) {
    nt_lowering *l = c->l;
    const char *term = nt_call_text(c, "equation", "");
    const char *arrow = strstr(term, "->");
    operand *operands = nt_lowering_take(l, c->input_count + 1, sizeof *operands);
    size_t uses[LAST_LABEL + 1] = {0};
    size_t most_unnamed = 0;
    nt_call_input(c, 0);
    for (size_t i = 0; i < c->input_count; ++i) {
        const size_t length = strcspn(term, ",-");
        const size_t letters = count_letters(term, length);
        const nt_array *a = operands[i].array = nt_call_ranked(c, i, letters);
        read_labels(l, term, length, a->shape.rank - letters, operands[i].labels);
        nt_lowering_require(l, strlen(operands[i].labels) == a->shape.rank,
                            "its equation does not fit its inputs");
        most_unnamed = nt_max_size(most_unnamed, a->shape.rank - letters);
        for (const char *label = operands[i].labels; *label; ++label)
            ++uses[(int)*label];
        term += length + (term[length] == ',');
    }
    char result[NT_ARRAY_MAX_RANK + 1] = {0};
    read_labels(l, arrow ? arrow : ".", arrow ? strlen(arrow) : 1, most_unnamed, result);
    for (char label = 'A'; !arrow && label <= LAST_LABEL; ++label) {
        if (uses[(int)label] == 1)
            add_label(l, result, label);
    }
    /* A lone operand is summed by its product with 1. */
    operands[c->input_count].array = nt_array_scalar(l, operands[0].array->type, 1);
    for (size_t i = 1; i < nt_max_size(c->input_count, 2); ++i) {
        bool kept[LAST_LABEL + 1] = {0};
        for (char label = 1; label <= LAST_LABEL; ++label) {
            uses[(int)label] -= i == 1 && strchr(operands[0].labels, label);
            uses[(int)label] -= strchr(operands[i].labels, label) != NULL;
            kept[(int)label] = uses[(int)label] || strchr(result, label);
        }
        operands[0] = contract(l, &operands[0], &operands[i], kept);
    }
    return arranged(l, &operands[0], result);
}
