/* The launches of the kernels that have no GPU code but their link. */
#include "kernels/chain/link.cuh"

/* Names what a link reads that no link just before it has written. */
template <class Arguments>
static nt_launch with_warm(nt_launch launch, const Arguments &) {
    return launch;
}

static nt_launch with_warm(nt_launch launch, const nt_cfc_arguments &a) {
    launch.warm[0] = nt_floats(a.tau, a.units);
    const bool back = launch.link == NT_LINK_cell_back;
    launch.warm[1] = nt_floats(back ? a.previous : a.state, size_t(a.streams) * a.units);
    launch.warm[2] = nt_floats(back ? a.drive : a.carry, size_t(a.streams) * a.units);
    return launch;
}

static nt_launch with_warm(nt_launch launch, const nt_conv_arguments &a) {
    const size_t filters = size_t(a.shape.groups) * a.shape.filters;
    launch.warm[0] = nt_floats(a.weight, filters * nt_conv_depth(&a.shape));
    launch.warm[1] = nt_floats(a.bias, filters);
    return launch;
}

static nt_launch with_warm(nt_launch launch, const nt_recurrent_arguments &a) {
    const size_t width = size_t(a.units) * (a.c ? size_t(NT_LSTM_GATES) : size_t(NT_GRU_GATES));
    launch.warm[0] = nt_floats(a.bias_rec, width);
    launch.warm[1] = nt_floats(a.recurrent, a.streams * width);
    launch.warm[2] = nt_floats(a.c ? a.c_before : a.h_before, size_t(a.streams) * a.units);
    return launch;
}

static nt_launch with_warm(nt_launch launch, const nt_optimizer_arguments &a) {
    if (launch.link == NT_LINK_measure) {
        launch.warm[0] = {a.chunks, a.chunk_count * sizeof *a.chunks};
        return launch;
    }
    launch.warm[0] = {a.settings, sizeof *a.settings};
    launch.warm[1] = {a.steps, sizeof *a.steps};
    launch.warm[2] = {a.rollback, sizeof *a.rollback};
    launch.warm[3] = {a.limits, sizeof *a.limits};
    return launch;
}

static nt_launch with_warm(nt_launch launch, const nt_loss_arguments &a) {
    launch.warm[0] = nt_floats(a.y, size_t(a.rows) * a.function.size);
    launch.warm[1] = nt_floats(a.labels, size_t(a.rows) * a.function.label_size);
    launch.warm[2] = {a.limits, a.limits ? a.function.size * sizeof *a.limits : 0};
    return launch;
}

static nt_launch with_warm(nt_launch launch, const nt_bound_arguments &a) {
    launch.warm[0] = {a.ranges, a.size * sizeof *a.ranges};
    return launch;
}

static nt_launch with_warm(nt_launch launch, const nt_shuffle_arguments &a) {
    launch.warm[0] = {a.picks, a.width * sizeof *a.picks};
    launch.warm[1] = {a.sources, a.source_count * sizeof *a.sources};
    return launch;
}

static nt_launch with_warm(nt_launch launch, const nt_formula_arguments &a) {
    launch.warm[0] = {a.steps, a.step_count * sizeof *a.steps};
    return launch;
}

#define TASKS_LAUNCH(name)                                                                         \
    nt_launch nt_##name##_cuda(const void *arguments, const nt_target *target) {                   \
        const auto *a = static_cast<const nt_##name##_arguments *>(arguments);                     \
        return with_warm(nt_link_launch<nt_##name##_link>(nt_##name##_tasks(a) * NT_WARP, target), \
                         *a);                                                                      \
    }
NT_TASK_LINKS(TASKS_LAUNCH)

nt_launch nt_copy_cuda(const void *arguments, const nt_target *target) {
    return nt_link_launch<nt_copy_link>(static_cast<const nt_copy_arguments *>(arguments)->words,
                                        target);
}
