/* Estimates a plan's time on each back end, with numbers that follow from tools/bench_auto.py. */
#include "graphs/plan/cost.h"

#include <math.h>

#include "graphs/plan/op.h"

#define GPU_LAUNCH_NS 11000
#define GPU_NODE_NS 1000
#define TRAINED_VALUE_NS 1.8 /* for its gradient and the optimizer's step */
#define USED_ROWS_SHARE 40   /* stepping the rows that a node used, against reading them */

static double optimizer_ns(const nt_plan *plan) {
    double sum = 0;
    for (const nt_tensor *tensor = plan->tensors; tensor; tensor = tensor->next) {
        if (!tensor->gradient)
            continue;
        const nt_node *window = tensor->node->copies[NT_PASS_WINDOW];
        const double used_ns =
            USED_ROWS_SHARE * tensor->node->work_ns * nt_node_rows(window ? window : tensor->node);
        sum += fmin(TRAINED_VALUE_NS * (double)tensor->count, tensor->by_rows ? used_ns : HUGE_VAL);
    }
    return sum;
}

nt_cost nt_plan_cost(const nt_plan *plan) {
    nt_cost cost = {0, optimizer_ns(plan), GPU_LAUNCH_NS + GPU_NODE_NS * (double)plan->node_count};
    for (const nt_node *node = plan->first; node; node = node->next) {
        const double rows = nt_node_rows(node);
        if (node->pass->kind == NT_PASS_LIVE)
            cost.cpu_act_ns += (node->work_ns - node->settle_ns) * rows;
        /* A window goes backward too, but its products are large and so run faster. */
        const bool spread = node->pass->kind == NT_PASS_WINDOW && plan->update_delay;
        cost.cpu_tick_ns += node->work_ns * rows / (spread ? plan->update_delay : 1);
    }
    return cost;
}
