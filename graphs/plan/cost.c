/* Estimates a plan's time on each back end, with numbers that follow from tools/bench_auto.py. */
#include "graphs/plan/cost.h"

#define GPU_LAUNCH_NS 11000
#define GPU_NODE_NS 1000

static double learners_ns(const nt_plan *plan) {
    double sum = 0;
    for (size_t i = 0; i < plan->learner_count; ++i) {
        const nt_node *node = plan->learners[i].node;
        sum += node->op->learner->cost_ns ? node->op->learner->cost_ns(node) : 0;
    }
    return sum;
}

nt_cost nt_plan_cost(const nt_plan *plan) {
    nt_cost cost = {0, learners_ns(plan), GPU_LAUNCH_NS + GPU_NODE_NS * (double)plan->node_count};
    for (const nt_node *node = plan->first; node; node = node->next) {
        const double rows = nt_node_rows(node);
        if (node == node->live) {
            cost.cpu_act_ns += (node->cost.tick_ns - node->cost.settle_ns) * rows;
            cost.gpu_act_ns += node->cost.gpu_act_ns;
        }
        /* A window goes backward too, but its products are large and so run faster. */
        const bool spread = node->pass->replays && nt_node_learner(node->pass->owner)->delay;
        const double ticks = (double)plan->update_delay * nt_beat_every(node->beat);
        cost.cpu_tick_ns += node->cost.tick_ns * rows / (spread ? ticks : 1);
    }
    return cost;
}
