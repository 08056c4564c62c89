/* A line for each op, and for each learner. X(name) stands for the nt_op called nt_name_op. */
#include "graphs/registry/registry.h"

// clang-format off
#define OPS(X) \
    X(activation) \
    X(add) \
    X(cfc) \
    X(cfc_gated) \
    X(combine) \
    X(concat) \
    X(constant) \
    X(conv1d) \
    X(conv2d) \
    X(dense) \
    X(derivative) \
    X(forecast) \
    X(formula) \
    X(gather) \
    X(gravity) \
    X(gru) \
    X(history) \
    X(integrator) \
    X(layer_norm) \
    X(lif) \
    X(lif_exp) \
    X(low_pass) \
    X(lstm) \
    X(mppi) \
    X(onnx) \
    X(phase) \
    X(previous) \
    X(reduce) \
    X(rls) \
    X(rms_norm) \
    X(scale) \
    X(slice) \
    X(sparse) \
    X(spiking_layer) \
    X(standardize) \
    X(voltage_layer)

#define LEARNERS(X) \
    X(gradient_learner)
// clang-format on

#define DECLARE(name) extern const nt_op nt_##name##_op;
OPS(DECLARE)
LEARNERS(DECLARE)

#define ADDRESS(name) &nt_##name##_op,
const nt_op *const nt_ops[] = {OPS(ADDRESS) NULL};
const nt_op *const nt_learners[] = {LEARNERS(ADDRESS) NULL};
