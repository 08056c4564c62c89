/* Finds the nodes that vary in a rollout, and has their ops lower those that the costs need. */
#include "graphs/plan/rollout/parts.h"

static const nt_slots one = {NT_SLOT_ONE, 1, false};

static size_t index_of(const nt_node *node) {
    return (size_t)(node - node->plan->nodes);
}

/* The state and the action have their slots from the start. */
static bool signal_varies(const nt_rollout *r, const nt_signal *signal) {
    return r->signals[signal->index].varies || (signal->node && r->varies[index_of(signal->node)]);
}

static bool reads_what_varies(const nt_rollout *r, const nt_node *node) {
    bool reads = node->traits.repeats && signal_varies(r, node->traits.repeats);
    for (const nt_edge *edge = node->edges; edge; edge = edge->next)
        reads |= signal_varies(r, edge->signal);
    return reads;
}

/* It goes round until nothing is new. */
static void mark_varying(nt_rollout *r) {
    const nt_plan *plan = r->planner->plan;
    for (bool news = true; news;) {
        news = false;
        for (const nt_node *node = plan->nodes; node < plan->nodes + plan->node_count; ++node) {
            if (!r->varies[index_of(node)] && reads_what_varies(r, node))
                r->varies[index_of(node)] = news = true;
        }
    }
}

nt_slots nt_rollout_live(nt_rollout *r, const nt_signal *signal) {
    if (!r->failed && !nt_node_read(r->planner, signal, r->failure))
        r->failed = true;
    return nt_rollout_load(r, signal->size, (nt_listed_load){.signal = signal});
}

void nt_rollout_set_port(nt_rollout *r, const nt_signal *port, nt_slots values) {
    if (!r->signals[port->index].size)
        r->signals[port->index] = values;
}

static void lower_node(nt_rollout *r, const nt_node *node) {
    const nt_node *reader = r->lowering;
    r->lowering = node;
    if (node == r->planner)
        nt_rollout_refuse(r, "only its action can be part of its own model and costs");
    else if (!node->op->lower)
        nt_rollout_refuse(r, "it depends on the state or the action, and a rollout holds only "
                             "layers, cells, formulas, 'rls' and 'previous'");
    else if (node->beat != r->planner->beat)
        nt_rollout_refuse(r, "it needs the planner's 'every'");
    else
        node->op->lower(node, r);
    for (const nt_signal *port = node->main_port; port && !r->failed; port = port->next_port) {
        if (port->bounded_by)
            r->signals[port->index] = nt_rollout_bound(r, port->bounds, r->signals[port->index]);
    }
    r->lowering = reader;
}

nt_slots nt_rollout_source(nt_rollout *r, const nt_signal *signal) {
    nt_slots *known = &r->signals[signal->index];
    if (!known->size && !r->failed && signal_varies(r, signal))
        lower_node(r, signal->node);
    else if (!known->size && !r->failed)
        *known = nt_rollout_live(r, signal);
    return r->failed ? (nt_slots){0, signal->size, false} : *known;
}

static nt_slots add_carry(nt_rollout *r, nt_slots to, const nt_signal *from) {
    if (r->section != NT_SECTION_STEP)
        nt_rollout_refuse(r, "a final cost cannot have a memory of its own");
    nt_listed_carry *carry = nt_rollout_take(r, 1, sizeof *carry);
    to.varies = true;
    if (carry) {
        *carry = (nt_listed_carry){r->carries, to, from};
        r->carries = carry;
    }
    return to;
}

nt_slots nt_rollout_state(nt_rollout *r, const nt_past *past, const nt_signal *port) {
    const nt_listed_load load = {.binding = &past->ring.values, .is_memory = true};
    return add_carry(r, nt_rollout_load(r, port->size, load), port);
}

void nt_rollout_repeat(const nt_node *node, nt_rollout *r) {
    nt_rollout_set_port(r, node->main_port,
                        add_carry(r, nt_rollout_live(r, node->main_port), node->traits.repeats));
}

/* Lowering one carry's source may add others. */
static void lower_carried(nt_rollout *r) {
    for (const nt_listed_carry *done = NULL; done != r->carries;) {
        const nt_listed_carry *newest = r->carries;
        for (const nt_listed_carry *carry = newest; carry != done; carry = carry->next)
            nt_rollout_source(r, carry->from);
        done = newest;
    }
}

static bool is_carried(const nt_rollout *r, nt_slots x) {
    bool found = false;
    for (const nt_listed_carry *carry = r->carries; carry; carry = carry->next)
        found |= x.first < carry->to.first + carry->to.size && carry->to.first < x.first + x.size;
    return found;
}

/* All take their values at once, so one that another is about to replace is set aside first. */
static void add_carries(nt_rollout *r) {
    r->section = NT_SECTION_CARRY;
    for (const nt_listed_carry *carry = r->carries; !r->failed && carry; carry = carry->next) {
        nt_slots *from = &r->signals[carry->from->index];
        if (is_carried(r, *from))
            *from = nt_rollout_copy(r, (nt_slots){from->first, from->size, true});
    }
    for (const nt_listed_carry *carry = r->carries; !r->failed && carry; carry = carry->next)
        nt_rollout_add_term(r, NT_DO_TERM, carry->to, r->signals[carry->from->index], one);
}

/* Returns whether any varies. */
static bool add_costs(nt_rollout *r, const nt_value *costs) {
    bool varies = false;
    for (size_t i = 0; !r->failed && i < costs->count; ++i) {
        const nt_signal *signal = nt_plan_source(r->planner->plan, &costs->items[i], r->failure);
        r->failed = !signal;
        const nt_slots x = signal ? nt_rollout_source(r, signal) : (nt_slots){0};
        nt_rollout_add_term(r, NT_DO_COST, (nt_slots){0, x.size, true}, x, one);
        varies |= x.varies;
    }
    return varies;
}

static bool any_varies(nt_rollout *r, const nt_value *costs) {
    bool varies = false;
    for (size_t i = 0; !r->failed && i < costs->count; ++i) {
        const nt_signal *signal = nt_plan_source(r->planner->plan, &costs->items[i], r->failure);
        r->failed = !signal;
        varies |= signal && signal_varies(r, signal);
    }
    return varies;
}

static nt_slots load_limit(nt_rollout *r, const nt_action *action, nt_action_limit which) {
    const uint32_t size = action->port->size;
    const size_t offset = action->limits_offset + which * sizeof(float) * size;
    return nt_rollout_load(r, size, (nt_listed_load){.input_offset = offset});
}

/* What the outputs' rates make of the `drawn` action, step after step. */
static nt_slots limit_rate(nt_rollout *r, const nt_action *action, nt_slots drawn) {
    const nt_slots sent = add_carry(r, load_limit(r, action, NT_ACTION_SENT), action->port);
    const nt_slots step = load_limit(r, action, NT_ACTION_MAX_STEP);
    const nt_slots low = nt_rollout_binary(r, NT_SUB, sent, step);
    const nt_slots high = nt_rollout_binary(r, NT_ADD, sent, step);
    return nt_rollout_binary(r, NT_MIN, nt_rollout_binary(r, NT_MAX, drawn, low), high);
}

static void lower_all(nt_rollout *r, const nt_rollout_request *request,
                      nt_rollout_summary *summary) {
    const nt_node *planner = r->planner;
    const nt_slots zero = nt_rollout_number(r, 0);
    nt_rollout_number(r, 1);
    const nt_slots state = add_carry(r, nt_rollout_live(r, request->state), request->next);
    const nt_slots action = nt_rollout_new_slots(r, planner->main_port->size, true);
    r->signals[planner->main_port->index] =
        request->action->has_rate ? limit_rate(r, request->action, action) : action;
    mark_varying(r);
    const bool acts = signal_varies(r, request->next) || any_varies(r, request->costs) ||
                      any_varies(r, request->final_costs);
    r->signals[request->state->index] = state;
    mark_varying(r);
    r->next = nt_rollout_source(r, request->next);
    bool varies = add_costs(r, request->costs);
    lower_carried(r);
    if (is_carried(r, r->next)) /* the path is read after the carries */
        r->next = nt_rollout_copy(r, r->next);
    r->section = NT_SECTION_FINAL;
    varies |= add_costs(r, request->final_costs);
    /* A state that is not finite spoils the cost, whether or not that looks at it. */
    nt_rollout_add_term(r, NT_DO_COST, (nt_slots){0, r->next.size, true}, r->next, zero);
    add_carries(r);
    if (!r->failed && !varies)
        r->failed = !nt_fail_model(r->failure, &request->costs->place,
                                   "no cost of planner '%s' depends on its state or its action",
                                   planner->name);
    if (!r->failed && !acts) /* it would send noise */
        r->failed = !nt_fail_model(r->failure, &planner->place,
                                   "neither 'next' nor a cost depends on the action of planner "
                                   "'%s'; its model must read '%s'",
                                   planner->name, planner->name);
    *summary = (nt_rollout_summary){action.first, r->next.first, 0};
    for (const nt_listed_instruction *l = r->sections[NT_SECTION_STEP].first; l; l = l->next)
        summary->operations +=
            (double)l->instruction.size * (4 + (l->packing ? l->instruction.operands[1] : 0));
}

nt_rollout *nt_rollout_lower(const nt_rollout_request *request, nt_rollout_summary *summary,
                             nt_failure *failure) {
    nt_plan *plan = request->planner->plan;
    nt_rollout *r = nt_pool_take(&plan->pool, 1, sizeof *r);
    if (!r) {
        (void)nt_fail_memory(failure);
        return NULL;
    }
    *r = (nt_rollout){.planner = request->planner,
                      .failure = failure,
                      .lowering = request->planner,
                      .section = NT_SECTION_STEP};
    r->signals = nt_rollout_take(r, plan->last_of.signal->index + 1, sizeof *r->signals);
    r->varies = nt_rollout_take(r, plan->node_count, sizeof *r->varies);
    if (!r->failed)
        lower_all(r, request, summary);
    if (!r->failed && !nt_plan_run_sources_before(r->planner))
        r->failed = !nt_fail_memory(failure);
    return r->failed ? NULL : r;
}

static bool is_untrained(const nt_node *node) {
    bool untrained = false;
    for (const nt_tensor *tensor = node->tensors.first; tensor; tensor = tensor->next_of_node) {
        if (tensor->flags & NT_TENSOR_GIVEN)
            return false;
        untrained |= tensor->claim || (tensor->role == NT_TENSOR_PARAMETER && node->traits.adapts);
    }
    return untrained;
}

bool nt_rollout_starts_untrained(const nt_rollout *r) {
    bool untrained = false;
    for (const nt_listed_packing *p = r->packings; p; p = p->next)
        untrained |= p->layer.weight && is_untrained(p->layer.weight->node);
    return untrained;
}
