/* The table of operators. docs/keys.md lists them from it. */
#ifndef NT_RUNTIME_ONNX_OPERATORS_OPERATORS_H
#define NT_RUNTIME_ONNX_OPERATORS_OPERATORS_H

#include "runtime/onnx/operators/call.h"

/* What a variant may have beside its function. */
enum {
    NT_VARIANT_FUNCTION = 0xff,
    NT_VARIANT_SWAPPED = 1 << 8,
    NT_VARIANT_OF_SIZES = 1 << 9,
    NT_VARIANT_OF_SQUARES = 1 << 10,
    NT_VARIANT_THEN_ROOT = 1 << 11,
    NT_VARIANT_THEN_LOG = 1 << 12,
    NT_VARIANT_VARIADIC = 1 << 13,
};

/* ROW(Operator, function, variant), in the order of strcmp. nt_lower_FUNCTION lowers it. */
// clang-format off
#define NT_OPERATORS(ROW) \
    ROW(Abs, function, NT_ABS) \
    ROW(Acos, function, NT_ACOS) \
    ROW(Acosh, function, NT_ACOSH) \
    ROW(Add, arithmetic, NT_ADD) \
    ROW(And, arithmetic, NT_MUL) \
    ROW(ArgMax, arg_extreme, NT_PART_MAX) \
    ROW(ArgMin, arg_extreme, NT_PART_MIN) \
    ROW(Asin, function, NT_ASIN) \
    ROW(Asinh, function, NT_ASINH) \
    ROW(Atan, function, NT_ATAN) \
    ROW(Atanh, function, NT_ATANH) \
    ROW(AveragePool, pool, NT_PART_MEAN) \
    ROW(BatchNormalization, batch_normalization, 0) \
    ROW(Cast, cast, 0) \
    ROW(CastLike, cast_like, 0) \
    ROW(Ceil, function, NT_CEIL) \
    ROW(Celu, celu, 0) \
    ROW(Clip, clip, 0) \
    ROW(Concat, concat, 0) \
    ROW(Constant, constant, 0) \
    ROW(ConstantOfShape, constant_of_shape, 0) \
    ROW(Conv, conv, 0) \
    ROW(Cos, function, NT_COS) \
    ROW(Cosh, function, NT_COSH) \
    ROW(CumSum, cumsum, 0) \
    ROW(Div, arithmetic, NT_DIV) \
    ROW(Dropout, dropout, 0) \
    ROW(Einsum, einsum, 0) \
    ROW(Elu, elu, 0) \
    ROW(Equal, comparison, NT_EQUAL) \
    ROW(Erf, function, NT_ERF) \
    ROW(Exp, function, NT_EXP) \
    ROW(Expand, expand, 0) \
    ROW(Flatten, flatten, 0) \
    ROW(Floor, function, NT_FLOOR) \
    ROW(GRU, gru, 0) \
    ROW(Gather, gather, 0) \
    ROW(GatherElements, gather_elements, 0) \
    ROW(GatherND, gather_nd, 0) \
    ROW(Gelu, gelu, 0) \
    ROW(Gemm, gemm, 0) \
    ROW(GlobalAveragePool, global_pool, NT_PART_MEAN) \
    ROW(GlobalMaxPool, global_pool, NT_PART_MAX) \
    ROW(Greater, comparison, NT_LESS | NT_VARIANT_SWAPPED) \
    ROW(GreaterOrEqual, comparison, NT_LESS_EQUAL | NT_VARIANT_SWAPPED) \
    ROW(GroupNormalization, group_normalization, 0) \
    ROW(HardSigmoid, hard_sigmoid, 0) \
    ROW(HardSwish, function, NT_HARD_SWISH) \
    ROW(Identity, identity, 0) \
    ROW(If, identity, 0) /* graph.c runs it */ \
    ROW(InstanceNormalization, instance_normalization, 0) \
    ROW(IsInf, is_inf, 0) \
    ROW(IsNaN, is_nan, 0) \
    ROW(LSTM, lstm, 0) \
    ROW(LayerNormalization, layer_normalization, NT_PART_LAYER_NORM) \
    ROW(LeakyRelu, leaky_relu, 0) \
    ROW(Less, comparison, NT_LESS) \
    ROW(LessOrEqual, comparison, NT_LESS_EQUAL) \
    ROW(Log, function, NT_LOG) \
    ROW(LogSoftmax, softmax, NT_LOG) \
    ROW(LpNormalization, lp_normalization, 0) \
    ROW(MatMul, matmul, 0) \
    ROW(Max, arithmetic, NT_MAX | NT_VARIANT_VARIADIC) \
    ROW(MaxPool, pool, NT_PART_MAX) \
    ROW(Mean, mean, 0) \
    ROW(Min, arithmetic, NT_MIN | NT_VARIANT_VARIADIC) \
    ROW(Mish, function, NT_MISH) \
    ROW(Mod, mod, 0) \
    ROW(Mul, arithmetic, NT_MUL) \
    ROW(Neg, function, NT_NEG) \
    ROW(NonZero, non_zero, 0) \
    ROW(Not, not, 0) \
    ROW(OneHot, one_hot, 0) \
    ROW(Or, arithmetic, NT_MAX) \
    ROW(PRelu, arithmetic, NT_PRELU) \
    ROW(Pad, pad, 0) \
    ROW(Pow, arithmetic, NT_POW) \
    ROW(RMSNormalization, layer_normalization, NT_PART_RMS_NORM) \
    ROW(RNN, rnn, 0) \
    ROW(Range, range, 0) \
    ROW(Reciprocal, function, NT_RECIPROCAL) \
    ROW(ReduceL1, reduction, NT_PART_SUM | NT_VARIANT_OF_SIZES) \
    ROW(ReduceL2, reduction, NT_PART_SUM | NT_VARIANT_OF_SQUARES | NT_VARIANT_THEN_ROOT) \
    ROW(ReduceLogSum, reduction, NT_PART_SUM | NT_VARIANT_THEN_LOG) \
    ROW(ReduceLogSumExp, log_sum_exp, 0) \
    ROW(ReduceMax, reduction, NT_PART_MAX) \
    ROW(ReduceMean, reduction, NT_PART_MEAN) \
    ROW(ReduceMin, reduction, NT_PART_MIN) \
    ROW(ReduceProd, reduction, NT_PART_PRODUCT) \
    ROW(ReduceSum, reduction, NT_PART_SUM) \
    ROW(ReduceSumSquare, reduction, NT_PART_SUM | NT_VARIANT_OF_SQUARES) \
    ROW(Relu, function, NT_RELU) \
    ROW(Reshape, reshape, 0) \
    ROW(Round, function, NT_ROUND) \
    ROW(ScatterElements, scatter_elements, 0) \
    ROW(ScatterND, scatter_nd, 0) \
    ROW(Selu, selu, 0) \
    ROW(Shape, shape, 0) \
    ROW(Sigmoid, function, NT_SIGMOID) \
    ROW(Sign, function, NT_SIGN) \
    ROW(Sin, function, NT_SIN) \
    ROW(Sinh, function, NT_SINH) \
    ROW(Size, size, 0) \
    ROW(Slice, slice, 0) \
    ROW(Softmax, softmax, NT_LINEAR) \
    ROW(Softplus, function, NT_SOFTPLUS) \
    ROW(Softsign, function, NT_SOFTSIGN) \
    ROW(Split, split, 0) \
    ROW(Sqrt, function, NT_SQRT) \
    ROW(Squeeze, squeeze, 0) \
    ROW(Sub, arithmetic, NT_SUB) \
    ROW(Sum, arithmetic, NT_ADD | NT_VARIANT_VARIADIC) \
    ROW(Tan, function, NT_TAN) \
    ROW(Tanh, function, NT_TANH) \
    ROW(ThresholdedRelu, thresholded_relu, 0) \
    ROW(Tile, tile, 0) \
    ROW(TopK, top_k, 0) \
    ROW(Transpose, transpose, 0) \
    ROW(Trilu, trilu, 0) \
    ROW(Unsqueeze, unsqueeze, 0) \
    ROW(Where, where, 0) \
    ROW(Xor, xor, 0)
// clang-format on

#define NT_OPERATOR_DECLARE(name, function, variant) nt_operator_function nt_lower_##function;
NT_OPERATORS(NT_OPERATOR_DECLARE) /* NOLINT(readability-redundant-declaration) */
#undef NT_OPERATOR_DECLARE

typedef struct nt_operator {
    const char *name;
    nt_operator_function *lower;
    int variant;
} nt_operator;

/* Each returns NULL if there is none. */
const nt_operator *nt_operator_at(size_t index);
const nt_operator *nt_operator_find(const char *name);

#endif
