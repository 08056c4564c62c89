/* Adds to a model the inputs and taps that its plugins and stream need, as if its text had them. */
#include <string.h>

#include "runtime/config/model_file.h"
#include "runtime/config/ports.h"

/* A copy of an array, with room for one more. */
static void *longer(nt_model_file *file, const void *items, size_t count, size_t size) {
    void *copy = nt_pool_take(&file->pool, count + 1, size);
    return copy && count ? memcpy(copy, items, count * size) : copy;
}

/* The plugin that asks may come from an earlier version of the model. */
static bool own_place(nt_model_file *file, const nt_place *given, nt_place *place) {
    *place = (nt_place){nt_pool_format(&file->pool, "%s", given->file), given->line, given->column};
    return place->file;
}

static bool read_input(nt_model_file *file, nt_value item, const nt_model_input *wanted,
                       nt_model *alone, nt_failure *failure) {
    const nt_reader reader = {&file->pool, failure, file->model.period_ns};
    item.data = nt_input_record_make(&reader, wanted, item.place);
    if (!item.data || !nt_read_inputs(&reader, &(nt_value){.items = &item, .count = 1}, alone))
        return false;
    const char *path = nt_pool_format(&file->pool, "inputs.%s", item.name);
    if (path)
        nt_entries_add_record(&file->entries, path, &nt_input_keys, item.data);
    return (path && !file->entries.exhausted) || nt_fail_memory(failure);
}

bool nt_model_file_add_input(nt_model_file *file, const nt_model_input *wanted,
                             const nt_place *place, nt_failure *failure) {
    const char *name = wanted->name;
    nt_model *model = &file->model;
    if (nt_model_has_input(model, name))
        return true;
    for (size_t i = 0; i < model->node_count; ++i) {
        if (strcmp(model->nodes[i].name, name) == 0)
            return nt_fail_model(failure, place, "'%s' is a node, and only an input can be fed",
                                 name);
    }
    nt_value item = {.name = nt_pool_format(&file->pool, "%s", name)};
    nt_model_input *inputs = longer(file, model->inputs, model->input_count, sizeof *inputs);
    if (!item.name || !inputs || !own_place(file, place, &item.place))
        return nt_fail_memory(failure);
    item.name_place = item.place;
    nt_model alone = {0};
    if (!read_input(file, item, wanted, &alone, failure))
        return false;
    inputs[model->input_count++] = *alone.inputs;
    model->inputs = inputs;
    return true;
}

bool nt_model_file_add_tap(nt_model_file *file, const char *name, const nt_place *place,
                           nt_failure *failure) {
    nt_model *model = &file->model;
    for (size_t i = 0; i < model->tap_count; ++i) {
        if (strcmp(model->taps[i].text, name) == 0)
            return true;
    }
    nt_value tap = {.given = true, .text = nt_pool_format(&file->pool, "%s", name)};
    const char *path = nt_pool_format(&file->pool, "taps.%s", name);
    nt_value *taps = longer(file, model->taps, model->tap_count, sizeof *taps);
    if (!tap.text || !path || !taps || !own_place(file, place, &tap.place))
        return nt_fail_memory(failure);
    taps[model->tap_count++] = tap;
    model->taps = taps;
    nt_entries_add(&file->entries, path, (nt_entry){.place = tap.place});
    return !file->entries.exhausted || nt_fail_memory(failure);
}
