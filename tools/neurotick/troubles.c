/* Each trouble is a counter, and the words that follow its count. */
#include "tools/neurotick/troubles.h"

#include <inttypes.h>

#include "runtime/engine/engine.h"

#define NO_CHANNEL SIZE_MAX

typedef struct run_trouble {
    size_t count; /* an offset in nt_stats */
    const char *words;
} run_trouble;

static const run_trouble run_troubles[] = {
    {offsetof(nt_stats, unlearned_after_skips),
     "ticks were not learned from, since their labels spanned periods that an overrun skipped or a "
     "log lacks"},
    {offsetof(nt_stats, unlearned_after_edits),
     "ticks were not learned from, while pasts filled after an edit, a load or a gap in a log"},
    {offsetof(nt_stats, unlearned_after_guards),
     "ticks were not learned from, since a guard changed an output that depends on a planner's "
     "action; a planner keeps to the limits and the rate of an output that shows it directly"},
    {offsetof(nt_stats, skipped_indices), "indices or variants were out of range, and skipped"},
    {offsetof(nt_stats, unsure_outputs),
     "output values were wholly or partly their 'fallback', because of 'max_spread'"},
    {offsetof(nt_stats, clipped_gradients), "gradients were outliers, and were scaled down"},
};

static const char *const node_troubles[NT_TALLY_KINDS] = {
    [NT_TALLY_CLIPPED] =
        "values lay far outside the range that was given or seen, and were clipped",
    [NT_TALLY_OUTLIERS] = "samples were outliers, and were hardly learned from",
    [NT_TALLY_BAD_CLASSES] = "labels named no class, and were dropped; classes count from 0",
    [NT_TALLY_BAD_VARIANTS] = "picks named no variant, and gave 0; variants count from 0",
    [NT_TALLY_LONE_LABELS] =
        "samples had labels for only some of the targets that share a fit, and taught little",
    [NT_TALLY_NOT_FINITE] = "values from another node were not finite, and counted as 0",
    [NT_TALLY_CAPPED_STIMULI] = "stimuli asked for more ticks than their 'cap', and were cut to it",
    [NT_TALLY_BAD_RATES] = "rates were below 0 Hz or above one kick a 'step', and were clipped",
    [NT_TALLY_BAD_TRAINS] =
        "values of a 'train' were not whole numbers with a bit for each step, and lost kicks",
};

typedef struct input_trouble {
    size_t count;   /* an offset in nt_input_stats */
    size_t channel; /* another, or NO_CHANNEL */
    const char *words;
    const char *label_words; /* for a target, where they differ */
} input_trouble;

#define OF_INPUT(field) offsetof(nt_input_stats, field)

static const input_trouble input_troubles[] = {
    {OF_INPUT(refused_values), OF_INPUT(refused_channel),
     "values were missing, not finite or beyond 1e12, and were replaced",
     "labels were infinite or beyond 'min' or 'max', and were dropped"},
    {OF_INPUT(saturated_values), OF_INPUT(saturated_channel),
     "readings were beyond 'min' or 'max', and were clipped", NULL},
    {OF_INPUT(stale_ticks), NO_CHANNEL,
     "ticks were stale, since it had stopped; if it is a set-point, give it 'timeout: never'",
     NULL},
    {OF_INPUT(awaited_ticks), NO_CHANNEL,
     "ticks passed with no first value; if it needs none, give it 'timeout: never'", NULL},
    {OF_INPUT(unlearned_ticks), NO_CHANNEL, "ticks were not learned from because of that", NULL},
};

static uint64_t count_at(const void *stats, size_t offset) {
    return *(const uint64_t *)((const char *)stats + offset);
}

static void print_channel(const nt_port_info *input, uint64_t channel, FILE *to) {
    if (input->columns)
        fprintf(to, " (last in channel '%s')", input->columns[channel]);
    else if (input->size > input->streams)
        fprintf(to, " (last in channel %" PRIu64 ")", channel);
}

static void print_input(const nt_port_info *input, const nt_input_stats *stats, FILE *to) {
    for (const input_trouble *t = input_troubles; t < input_troubles + NT_COUNT(input_troubles);
         ++t) {
        if (!count_at(stats, t->count))
            continue;
        const bool labels = input->input_kind == NT_TARGET && t->label_words;
        fprintf(to, "input '%s': %" PRIu64 " %s", input->name, count_at(stats, t->count),
                labels ? t->label_words : t->words);
        if (t->channel != NO_CHANNEL)
            print_channel(input, count_at(stats, t->channel), to);
        fputc('\n', to);
    }
}

/* Each node's own count starts anew when an edit rebuilds the model. */
static void print_nodes(const nt_instance *instance, const nt_stats *stats, FILE *to) {
    uint64_t earlier[NT_TALLY_KINDS] = {[NT_TALLY_CLIPPED] = stats->clipped_values,
                                        [NT_TALLY_OUTLIERS] = stats->outliers,
                                        [NT_TALLY_BAD_CLASSES] = stats->dropped_labels};
    const uint64_t *count = instance->tallied;
    for (const nt_tally *tally = instance->plan.tallies; tally; tally = tally->next, ++count) {
        const nt_tally_kind kind =
            tally->kind == NT_TALLY_LONE_LABELS ? NT_TALLY_BAD_CLASSES : tally->kind;
        uint64_t *rest = &earlier[kind >= NT_TALLY_NOT_FINITE ? NT_TALLY_CLIPPED : kind];
        *rest -= nt_min_size(*rest, *count);
        if (*count)
            fprintf(to, "node '%s': %" PRIu64 " %s\n", tally->node->name, *count,
                    node_troubles[tally->kind]);
    }
    for (size_t kind = 0; kind < NT_TALLY_KINDS; ++kind) {
        if (earlier[kind])
            fprintf(to, "before the latest edit, %" PRIu64 " %s\n", earlier[kind],
                    node_troubles[kind]);
    }
}

void print_troubles(const nt_engine *engine, FILE *to) {
    nt_input_stats input;
    for (nt_port port = 0; nt_port_at(engine, port); ++port) {
        if (nt_input_stats_read(engine, port, &input, sizeof input))
            print_input(nt_port_at(engine, port), &input, to);
    }
    nt_stats stats;
    nt_stats_read(engine, &stats, sizeof stats);
    print_nodes(engine->instance, &stats, to);
    for (const run_trouble *t = run_troubles; t < run_troubles + NT_COUNT(run_troubles); ++t) {
        if (count_at(&stats, t->count))
            fprintf(to, "%" PRIu64 " %s\n", count_at(&stats, t->count), t->words);
    }
}
