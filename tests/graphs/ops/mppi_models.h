/* Two planners of one state and one action: one that knows its plant, and one that learns it. */
#ifndef NT_TESTS_GRAPHS_OPS_MPPI_MODELS_H
#define NT_TESTS_GRAPHS_OPS_MPPI_MODELS_H

#include "tests/support/editing.h"

#define TOY(cost, keys)                                                                            \
    HEAD "inputs: {x: 1, edge: 1}\n"                                                               \
         "nodes: {plan: {op: mppi, from: x, next: next, cost: cost, min: -1, max: 1" keys "},\n"   \
         " next: {op: formula, of: x + 0.1 * plan" keys "}, cost: {op: formula, of: '" cost        \
         "'" keys "}}\n"                                                                           \
         "outputs: {y: {from: plan, fallback: 0.75}, samples: plan.samples}\n"

static const char learner[] = HEAD
    "inputs: {x: 1}\n"
    "nodes: {plan: {op: mppi, from: x, next: next, cost: cost, min: -1, max: 1, horizon: 12ms},\n"
    " before: {op: previous, from: x}, change: {op: formula, of: x - before},\n"
    " model: {op: rls, from: plan, target: change, horizon: 1ms},\n"
    " next: {op: formula, of: x + model}, cost: {op: formula, of: (next - 1)^2}}\n"
    "outputs: {y: plan}\n";

#endif
