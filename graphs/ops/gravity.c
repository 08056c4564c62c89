/* op: gravity. Projected gravity, from an orientation. */
#include "kernels/glue/gravity.h"

#include <string.h>

#include "graphs/plan/declare.h"
#include "kernels/support/text.h"

typedef struct config {
    nt_value from, order;
} config;

static const char *const orders[] = {"wxyz", "xyzw", NULL};

static const nt_key keys[] = {
    {NT_KEY(config, from, NT_KEY_SOURCE), .flags = NT_KEY_REQUIRED,
     .help = "The quaternion that turns the body's frame into the world's, whose z is up."},
    {NT_KEY(config, order, NT_KEY_CHOICE), .flags = NT_KEY_REQUIRED, .choices = orders,
     .help = "Of its components. MuJoCo and Unitree put `w` first, and ROS puts it last."},
};

/* Names such as qx, qy, qz and qw show the order too. */
static bool check_order(const nt_signal *x, const nt_value *order, nt_failure *failure) {
    char shown[5] = "";
    for (size_t i = 0; x->names && i < 4; ++i)
        shown[i] = (char)(*x->names[i] ? nt_lower(x->names[i][strlen(x->names[i]) - 1]) : '\0');
    return strcmp(shown, orders[!order->integer]) != 0 ||
           nt_fail_model(
               failure, &order->place,
               "'order' is %s, but the channels of '%s' are %.40s, %.40s, %.40s and %.40s",
               order->text, nt_signal_short_name(x), x->names[0], x->names[1], x->names[2],
               x->names[3]);
}

static bool describe(nt_node *node, nt_failure *failure) {
    const config *c = node->config;
    const nt_signal *x = nt_node_data(node, &c->from, 4, failure);
    if (!x || (x->names && !check_order(x, &c->order, failure)))
        return false;
    nt_node_output(node, "y", 3, x->fingerprint + (uint64_t)c->order.integer);
    node->cost.tick_ns = 10;
    nt_node_summarise(node, "from a quaternion, as %s", c->order.text);
    return true;
}

static void emit(const nt_node *node, nt_emitter *emitter) {
    if (emitter->phase == NT_PHASE_ACT)
        nt_emit(emitter, &nt_gravity_kernel,
                &(nt_gravity_arguments){nt_node_rows(node),
                                        ((const config *)node->config)->order.integer,
                                        nt_emit_address(emitter, node->edges->signal),
                                        nt_emit_address(emitter, node->main_port)});
}

const nt_op nt_gravity_op = {
    .name = "gravity",
    .help = "The world's (0, 0, -1) in the body's frame, from a quaternion of any length.",
    .keys = {NT_KEY_TABLE(config, keys)},
    .can = NT_OP_BATCHES | NT_OP_COPYABLE | NT_OP_RESETS_BY_CLOCK,
    .describe = describe,
    .emit = emit,
};
