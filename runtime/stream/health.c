/* Copies the guards' counts, and describes them. docs/wire-format.md lists the fields. */
#include "runtime/stream/health.h"

#include "runtime/formats/json.h"

// clang-format off
#define LEARNING_COUNTS(X)                                                                         \
    X(unlearned_ticks) X(unlearned_after_skips) X(unlearned_after_edits) X(unlearned_after_guards) \
    X(rollbacks) X(skipped_gradients) X(resting_updates) X(dropped_labels)
#define INPUT_COUNTS(X)                                                                            \
    X(refused_values) X(refused_channel) X(saturated_values) X(saturated_channel) X(stale_ticks)   \
    X(awaited_ticks) X(unlearned_ticks)
#define OUTPUT_COUNTS(X)                                                                           \
    X(clipped_values) X(clipped_channel) X(slowed_values) X(slowed_channel) X(replaced_values)     \
    X(replaced_channel) X(unsure_values) X(unsure_channel)
// clang-format on

typedef union port_counts {
    nt_input_stats input;
    nt_output_stats output;
} port_counts;

#define FIELD(name) uint64_t name;
struct nt_health {
    uint64_t learning;
    LEARNING_COUNTS(FIELD)
    port_counts ports[]; /* the model's inputs, and then its outputs */
};

size_t nt_health_bytes(const nt_model *model) {
    return sizeof(nt_health) + (model->input_count + model->output_count) * sizeof(port_counts);
}

#define TAKE(name) health->name = nt_counter_get(&io->statistics->name);
void nt_health_take(nt_health *health, const nt_io *io, const nt_clock *clock) {
    const nt_model *model = &io->table->file->model;
    health->learning = clock->learning;
    LEARNING_COUNTS(TAKE)
    for (size_t i = 0; i < model->input_count; ++i)
        health->ports[i].input = io->table->inputs[i]->guard.stats;
    for (size_t i = 0; i < model->output_count; ++i)
        health->ports[model->input_count + i].output = io->table->outputs[i]->output_guard.stats;
}

#define ADD(name) json_object_set_new(all, #name, json_integer((json_int_t)counts->name));
static json_t *describe_input(const nt_input_stats *counts) {
    json_t *all = json_object();
    INPUT_COUNTS(ADD)
    return all;
}

static json_t *describe_output(const nt_output_stats *counts) {
    json_t *all = json_object();
    OUTPUT_COUNTS(ADD)
    return all;
}

static json_t *describe_learning(const nt_health *counts) {
    json_t *all = json_pack("{sb}", "on", counts->learning != 0);
    LEARNING_COUNTS(ADD)
    return all;
}

char *nt_health_describe(const nt_health *health, const nt_model *model) {
    json_t *inputs = json_object();
    json_t *outputs = json_object();
    const port_counts *port = health->ports;
    for (size_t i = 0; i < model->input_count; ++i, ++port)
        json_object_set_new(inputs, model->inputs[i].name, describe_input(&port->input));
    for (size_t i = 0; i < model->output_count; ++i, ++port)
        json_object_set_new(outputs, model->outputs[i].name, describe_output(&port->output));
    return nt_json_finish(json_pack("{sososo}", "inputs", inputs, "outputs", outputs, "learning",
                                    describe_learning(health)),
                          false);
}
