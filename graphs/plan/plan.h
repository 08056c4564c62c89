/* A plan: a model's nodes in running order, with their signals, tensors and frame layout. build.h
 * makes one. */
#ifndef NT_GRAPHS_PLAN_PLAN_H
#define NT_GRAPHS_PLAN_PLAN_H

#include "graphs/model/name_map.h"
#include "graphs/plan/learner.h"
#include "kernels/support/kernel.h"
#include "kernels/support/memory.h"
#include "kernels/support/spike_steps.h"

/* A loss that settle leaves among a frame's outputs, as an nt_loss_sum for each stream. */
typedef struct nt_loss_slot nt_loss_slot;
struct nt_loss_slot {
    nt_loss_slot *next;
    const char *name;
    const nt_beat *beat; /* at which it does */
    size_t offset;
};

/* What a node's kernels do to samples, and the host counts. */
typedef enum nt_tally_kind {
    NT_TALLY_CLIPPED,
    NT_TALLY_OUTLIERS,
    NT_TALLY_BAD_CLASSES,
    NT_TALLY_BAD_VARIANTS,
    NT_TALLY_LONE_LABELS, /* these also count as dropped labels */
    NT_TALLY_NOT_FINITE,  /* this kind and the later ones also count as clipped values */
    NT_TALLY_CAPPED_STIMULI,
    NT_TALLY_BAD_RATES,
    NT_TALLY_BAD_TRAINS,
    NT_TALLY_KINDS,
} nt_tally_kind;

/* A count that settle leaves among a frame's outputs, as `words` parts that are yet to be added. */
typedef struct nt_tally nt_tally;
struct nt_tally {
    nt_tally *next;
    const nt_node *node;
    nt_tally_kind kind;
    uint32_t words;
    size_t offset;
};

/* An output that the host puts among the next frame's inputs, as its guard sent it. Before that, it
 * is NaN. */
typedef struct nt_sent_output nt_sent_output;
struct nt_sent_output {
    nt_sent_output *next;
    size_t output; /* among the model's */
    size_t offset;
};

typedef struct nt_action nt_action; /* see actions.h */

typedef enum nt_export_kind {
    NT_EXPORT_OUTPUT,
    NT_EXPORT_SPIKES,
    NT_EXPORT_TAP,
    NT_EXPORT_SPREAD, /* only an output's guard reads it, so it has no port */
} nt_export_kind;

/* Something that the host can read from each frame. */
typedef struct nt_export nt_export;
struct nt_export {
    nt_export *next;
    const char *name;
    nt_export_kind kind;
    nt_element element;
    size_t count;
    size_t offset;
    const char *const *columns;
    const nt_signal *signal; /* one of these two */
    const nt_tensor *tensor;
    const nt_export *spread; /* for an output with a `max_spread`; else NULL */
};

struct nt_plan {
    const nt_model *model;
    size_t max_bytes;
    nt_target target;
    nt_pool pool;
    nt_pass live_pass; /* the first of the passes */
    nt_node *nodes;    /* as the model lists them, and then its learners */
    size_t node_count; /* without those */
    nt_node *first;    /* in running order: each after its sources */
    nt_node *last;
    nt_learner *learners;
    size_t learner_count;
    nt_signal *signals; /* those of the live pass; the model's inputs come first */
    nt_tensor *tensors;
    nt_export *exports;
    nt_past *pasts;
    nt_loss_slot *loss_slots;
    nt_tally *tallies;
    nt_sent_output *sent_outputs;
    nt_action *actions;
    bool awaits_guards; /* a tick depends on what the guards made of an action at the one before */
    nt_beats beats;
    struct {
        nt_signal *signal;
        nt_tensor *tensor;
        nt_export *export;
        nt_past *past;
        nt_loss_slot *loss_slot;
        nt_tally *tally;
    } last_of; /* each of those lists */
    struct {
        nt_name_map nodes, signals, tensors;
    } by_name;
    size_t tally_count;
    const char *warnings; /* whole lines, or NULL */

    /* The back ends have one job slot, so the host schedules one learner's updates, and those that
     * have the same times. Any other learner updates in settle, at a beat. */
    const nt_node *updater; /* or NULL, and then `update_every` is 0 */
    uint32_t update_every;
    uint32_t update_delay;
    size_t update_status_offset; /* among a frame's outputs: NT_UPDATE_* bits for each learner */

    bool learns; /* these three from lay_out on, over learners and nodes that adapt */
    uint32_t longest_horizon;
    uint32_t shortest_horizon; /* of those above 0, if any is */

    size_t input_bytes; /* of a frame, which starts with an nt_clock */
    size_t output_bytes;
    nt_arena arena;
    char *staged_inputs; /* a GPU's copy of a frame's inputs */
};

void nt_plan_release(nt_plan *plan);

/* These list a signal of the live pass, or a tensor. False when out of memory. */
bool nt_plan_add_signal(nt_plan *plan, nt_signal *signal);
bool nt_plan_add_tensor(nt_plan *plan, nt_tensor *tensor);

#define NT_INPUT_ALIGNMENT 16

/* These take room among a frame's outputs, or its inputs, and return its offset. */
size_t nt_plan_frame_space(nt_plan *plan, size_t bytes);
size_t nt_plan_input_space(nt_plan *plan, size_t bytes);

/* Whether many ticks can be queued at once, with no decision of the host's between them. */
static inline bool nt_plan_runs_ahead(const nt_plan *plan) {
    return !plan->updater && !plan->beats.count && !plan->sent_outputs && !plan->awaits_guards;
}

/* Whether its spikes reach the frame as kernels/copy/ship_spikes.h says. */
static inline bool nt_plan_ships(const nt_plan *plan, const nt_signal *signal) {
    return plan->target.cuda && plan->model->batch > 1 && signal->steps;
}

static inline bool nt_plan_ships_any(const nt_plan *plan) {
    const nt_signal *signal = plan->signals;
    while (signal && !nt_plan_ships(plan, signal))
        signal = signal->next;
    return signal;
}

/* These return NULL if there is none. A node's name stands for its first port. */
nt_node *nt_plan_find_node(const nt_plan *plan, const char *name, size_t length);
nt_signal *nt_plan_find_signal(const nt_plan *plan, const char *name);
nt_tensor *nt_plan_find_tensor(const nt_plan *plan, const char *name);

/* A node's copy in that pass, or NULL. */
static inline nt_node *nt_pass_copy_of(const nt_pass *pass, const nt_node *node) {
    const size_t index = (size_t)(node->live - node->plan->nodes);
    return pass->copies && index < node->plan->node_count ? pass->copies[index] : NULL;
}

/* What `model`, which differs from the plan's in live keys at most, says of a node or a copy. */
static inline const nt_model_node *nt_node_in_model(const nt_node *node, const nt_model *model) {
    const size_t index = (size_t)(node->live - node->plan->nodes);
    return index < model->node_count ? &model->nodes[index]
                                     : &model->learners[index - model->node_count];
}

/* NULL unless the node, or the one that it is a copy of, was imported. */
static inline const nt_import *nt_node_import(const nt_node *node) {
    return nt_node_in_model(node, node->plan->model)->import;
}

/* The time from one of the node's runs to the next. */
static inline int64_t nt_node_period_ns(const nt_node *node) {
    return node->plan->model->period_ns * nt_beat_every(node->beat);
}

/* The first copy of a node in a pass that replays, or NULL. */
const nt_node *nt_node_replaying_copy(const nt_node *node);

/* The memory of a live node and of its copies. */
size_t nt_node_total_bytes(const nt_node *node);

static inline nt_learner *nt_node_learner(const nt_node *node) {
    return &node->plan->learners[(size_t)(node - node->plan->nodes) - node->plan->node_count];
}

/* Appends `item` to a list linked by `link`, whose last item is kept in `last`. */
#define NT_APPEND_LAST(head, last, link, item)                                                     \
    do {                                                                                           \
        *((last) ? &(last)->link : &(head)) = (item);                                              \
        (last) = (item);                                                                           \
    } while (0)

/* Appends `item` to a short list linked by `next`. */
#define NT_APPEND(type, head, item)                                                                \
    do {                                                                                           \
        type **tail = &(head); /* NOLINT(bugprone-macro-parentheses) */                            \
        while (*tail)                                                                              \
            tail = &(*tail)->next;                                                                 \
        *tail = (item);                                                                            \
    } while (0)

#endif
