/* Reads the inputs and outputs of a model. */
#include "runtime/config/ports.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "graphs/plan/op.h"
#include "kernels/support/text.h"
#include "runtime/formats/number.h"

#define MAX_NAMES 1024

typedef struct input_record {
    nt_value size, columns, indices, kind, min, max, timeout;
} input_record;

typedef struct output_record {
    nt_value from, columns, min, max, max_rate, fallback, max_spread, spread;
} output_record;

/* Indexed by nt_input_hold. */
static const char *const hold_names[] = {"level", "event", "target", NULL};

static const nt_key input_keys[] = {
    {NT_KEY(input_record, size, NT_KEY_INTEGER), .min = 1, .max = NT_MAX_CHANNELS,
     .help = "The number of channels."},
    {NT_KEY(input_record, columns, NT_KEY_TEXT), .flags = NT_KEY_LIST,
     .help = "The channels' names, in place of `size`."},
    {NT_KEY(input_record, indices, NT_KEY_INTEGER), .min = 1, .max = NT_MAX_CHANNELS,
     .help = "Makes it a list of up to `size` indices, each below this."},
    {NT_KEY(input_record, kind, NT_KEY_CHOICE), .default_text = "level", .choices = hold_names,
     .help = "At a tick with no write: the last value, 0, or no label."},
    {NT_KEY(input_record, min, NT_KEY_NUMBER), .flags = NT_KEY_LIVE | NT_KEY_LIST | NT_KEY_LIMIT,
     .default_text = "-1e12",
     .help = "The least good value: one, or one for each channel. A reading beyond a limit that "
             "you give saturates."},
    {NT_KEY(input_record, max, NT_KEY_NUMBER), .flags = NT_KEY_LIVE | NT_KEY_LIST | NT_KEY_LIMIT,
     .default_text = "1e12", .help = "The greatest."},
    {NT_KEY(input_record, timeout, NT_KEY_TEXT), .flags = NT_KEY_LIVE, .default_text = "auto",
     .help = "For a level: a duration with no write after which it is stale, or `never`. `auto` "
             "goes by how it has been written."},
};

static const nt_key output_keys[] = {
    {NT_KEY(output_record, from, NT_KEY_SOURCE), .flags = NT_KEY_REQUIRED,
     .help = "What it shows."},
    {NT_KEY(output_record, columns, NT_KEY_TEXT), .flags = NT_KEY_LIST,
     .help = "The channels' names."},
    {NT_KEY(output_record, min, NT_KEY_NUMBER), .flags = NT_KEY_LIVE | NT_KEY_LIST | NT_KEY_LIMIT,
     .help = "The least that is sent: one value, or one for each channel."},
    {NT_KEY(output_record, max, NT_KEY_NUMBER), .flags = NT_KEY_LIVE | NT_KEY_LIST | NT_KEY_LIMIT,
     .help = "The most."},
    {NT_KEY(output_record, max_rate, NT_KEY_NUMBER),
     .flags = NT_KEY_LIVE | NT_KEY_LIST | NT_KEY_LIMIT | NT_KEY_ABOVE_MIN, .max = FLT_MAX,
     .help = "The most that it changes in a second."},
    {NT_KEY(output_record, fallback, NT_KEY_TEXT), .flags = NT_KEY_LIVE | NT_KEY_LIST,
     .help = "Numbers, or the name of an input. It stands in for a value that is not finite, and "
             "`max_rate` starts from it."},
    {NT_KEY(output_record, max_spread, NT_KEY_NUMBER),
     .flags = NT_KEY_LIVE | NT_KEY_PLANNED | NT_KEY_LIST | NT_KEY_LIMIT | NT_KEY_ABOVE_MIN,
     .max = FLT_MAX,
     .help = "At this spread a channel is its `fallback`, and up to half of it the model's value. "
             "It blends between."},
    {NT_KEY(output_record, spread, NT_KEY_SOURCE),
     .help = "What `max_spread` limits: one value, or one for each channel. By default, the port "
             "`spread` of the node in `from`."},
};

const nt_key_table nt_input_keys = {NT_KEY_TABLE(input_record, input_keys), .short_form = true};
const nt_key_table nt_output_keys = {NT_KEY_TABLE(output_record, output_keys), .short_form = true};

static bool check_name(const nt_value *item, nt_failure *failure) {
    const char *name = item->name;
    size_t good = strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-");
    if (!good || name[good] || good > 64)
        return nt_fail_model(failure, &item->name_place,
                             "'%.80s' cannot be a name: use 1 to 64 letters, digits, '_' and '-'",
                             name);
    if (nt_same_ignoring_case(name, "tick"))
        return nt_fail_model(failure, &item->name_place,
                             "'%s' cannot be a name: logs use it for the tick's number", name);
    return true;
}

void *nt_start_section(const nt_reader *reader, const nt_value *section, size_t entry_size) {
    if (section->count > MAX_NAMES) {
        nt_failure_set(reader->failure, NT_FAILED_MODEL, &section->place,
                       "a model can have at most %d each of inputs, nodes, outputs and plugins",
                       MAX_NAMES);
        return NULL;
    }
    for (size_t i = 0; i < section->count; ++i) {
        if (!check_name(&section->items[i], reader->failure))
            return NULL;
    }
    void *entries = nt_pool_take(reader->pool, section->count, entry_size);
    if (!entries)
        (void)nt_fail_memory(reader->failure);
    return entries;
}

static bool read_columns(const nt_reader *reader, const nt_value *list,
                         const char *const **columns) {
    if (!list->count)
        return true;
    const char **names = nt_pool_take(reader->pool, list->count, sizeof *names);
    for (size_t i = 0; names && i < list->count; ++i)
        names[i] = list->items[i].text;
    *columns = names;
    return names || nt_fail_memory(reader->failure);
}

static bool set_index_range(const nt_reader *reader, const input_record *record,
                            nt_model_input *input) {
    const nt_value *stray = record->columns.given           ? &record->columns
                            : record->min.given             ? &record->min
                            : record->max.given             ? &record->max
                            : input->hold == NT_HOLD_TARGET ? &record->kind
                                                            : NULL;
    for (uint32_t i = 0; i < input->size; ++i) {
        ((float *)input->min)[i] = NT_NO_INDEX;
        ((float *)input->max)[i] = (float)(input->indices - 1);
    }
    return !stray || nt_fail_model(reader->failure, &stray->place,
                                   "input '%s' is a list of indices, so it has no 'columns', 'min' "
                                   "or 'max', and is no target",
                                   input->name);
}

static bool read_range(const nt_reader *reader, const input_record *record, nt_model_input *input) {
    float *min = nt_pool_take(reader->pool, 2 * (size_t)input->size, sizeof *min);
    if (!min)
        return nt_fail_memory(reader->failure);
    float *max = min + input->size;
    input->min = min;
    input->max = max;
    if (input->indices)
        return set_index_range(reader, record, input);
    if (!nt_read_per_channel(&record->min, input->size, min, reader->failure) ||
        !nt_read_per_channel(&record->max, input->size, max, reader->failure))
        return false;
    for (uint32_t i = 0; i < input->size; ++i) {
        min[i] = min[i] == -INFINITY ? -NT_WIDEST_READING : min[i];
        max[i] = max[i] == INFINITY ? NT_WIDEST_READING : max[i];
        if (min[i] > max[i])
            return nt_fail_model(
                reader->failure, record->max.given ? &record->max.place : &record->min.place,
                "'min' is above 'max' for channel %u of input '%s'", i, input->name);
    }
    return true;
}

static bool read_timeout(const nt_reader *reader, const nt_value *key, nt_model_input *input) {
    const bool level = input->hold == NT_HOLD_LEVEL;
    const bool automatic = strcmp(key->text, "auto") == 0;
    input->timeout_ticks = automatic && level ? NT_TIMEOUT_AUTO : NT_TIMEOUT_NEVER;
    if (automatic || strcmp(key->text, "never") == 0)
        return true;
    if (!level)
        return nt_fail_model(reader->failure, &key->place,
                             "input '%s' is of kind '%s', and only a level can time out",
                             input->name, hold_names[input->hold]);
    int64_t ns = 0;
    if (!nt_parse_duration(key->text, reader->period_ns, &ns) || ns <= 0)
        return nt_fail_model(reader->failure, &key->place,
                             "'timeout' must be auto, never, or a duration above 0 with its unit, "
                             "such as 20ms, not '%.80s'",
                             key->text);
    int64_t ticks = 0;
    if (!nt_is_whole_ticks(ns, reader->period_ns, &ticks))
        ticks = ns / reader->period_ns + 1;
    input->timeout_ticks = (uint32_t)nt_min_size((size_t)ticks, NT_OLDEST);
    return true;
}

/* Sets one of the record's values from text, with the checks of its key. */
static bool give(const nt_reader *reader, input_record *record, nt_value *value, const char *text) {
    const nt_key *key = input_keys;
    while (nt_record_value(record, key) != value)
        ++key;
    value->given = true;
    return text ? nt_read_scalar(reader, key, text, value) : nt_fail_memory(reader->failure);
}

void *nt_input_record_make(const nt_reader *reader, const nt_model_input *wanted, nt_place place) {
    const nt_tree no_keys = {.kind = NT_TREE_MAP, .place = place};
    input_record *record = nt_read_record(reader, &nt_input_keys, &no_keys,
                                          &(nt_subject){.title = "the input", .place = place});
    if (!record ||
        !give(reader, record, &record->size, nt_pool_format(reader->pool, "%u", wanted->size)))
        return NULL;
    if (wanted->indices && !give(reader, record, &record->indices,
                                 nt_pool_format(reader->pool, "%u", wanted->indices)))
        return NULL;
    return give(reader, record, &record->kind, hold_names[wanted->hold]) ? record : NULL;
}

bool nt_read_inputs(const nt_reader *reader, const nt_value *section, nt_model *model) {
    nt_model_input *inputs = nt_start_section(reader, section, sizeof *inputs);
    for (size_t i = 0; inputs && i < section->count; ++i) {
        const nt_value *item = &section->items[i];
        const input_record *record = item->data;
        size_t size = record->size.given ? (size_t)record->size.integer : record->columns.count;
        if (!size)
            return nt_fail_model(reader->failure, &item->name_place,
                                 "input '%s' needs a 'size' or 'columns'", item->name);
        if (record->columns.given && record->columns.count != size)
            return nt_fail_model(reader->failure, &record->columns.place,
                                 "input '%s' has size %zu, but %zu columns", item->name, size,
                                 record->columns.count);
        inputs[i] = (nt_model_input){.name = item->name,
                                     .size = (uint32_t)size,
                                     .indices = (uint32_t)record->indices.integer,
                                     .hold = (nt_input_hold)record->kind.integer};
        if (!read_columns(reader, &record->columns, &inputs[i].columns) ||
            !read_range(reader, record, &inputs[i]) ||
            !read_timeout(reader, &record->timeout, &inputs[i]))
            return false;
    }
    model->inputs = inputs;
    model->input_count = section->count;
    return inputs;
}

/* The input is looked for later, since a plugin may yet declare it. */
static bool read_fallback(const nt_reader *reader, const nt_value *key, nt_model_output *output) {
    static const nt_key number_key = {.name = "fallback", .type = NT_KEY_NUMBER};
    nt_value *list = nt_pool_take(reader->pool, 1 + key->count, sizeof *list);
    if (!list)
        return nt_fail_memory(reader->failure);
    output->fallback = list;
    double number = 0;
    if (key->count == 1 && !(nt_parse_yaml_number(key->items->text, &number) && isfinite(number))) {
        output->fallback_input = key->items;
        return true;
    }
    nt_value *numbers = list + 1;
    *list = *key;
    list->items = numbers;
    for (size_t i = 0; i < key->count; ++i) {
        numbers[i] = key->items[i];
        if (!nt_read_scalar(reader, &number_key, numbers[i].text, &numbers[i]))
            return false;
    }
    return true;
}

static bool check_spread(const output_record *record, const char *name, nt_failure *failure) {
    if (record->spread.given && !record->max_spread.given)
        return nt_fail_model(failure, &record->spread.place,
                             "output '%s' has a 'spread', so it needs a 'max_spread' to limit that",
                             name);
    if (record->max_spread.given && !record->fallback.given)
        return nt_fail_model(failure, &record->max_spread.place,
                             "output '%s' has a 'max_spread', so it needs a 'fallback' to send "
                             "beyond that: numbers, or an input",
                             name);
    return true;
}

bool nt_read_outputs(const nt_reader *reader, const nt_value *section, nt_model *model) {
    nt_model_output *outputs = nt_start_section(reader, section, sizeof *outputs);
    for (size_t i = 0; outputs && i < section->count; ++i) {
        const output_record *record = section->items[i].data;
        outputs[i] = (nt_model_output){.name = section->items[i].name,
                                       .source = &record->from,
                                       .column_count = record->columns.count,
                                       .min = &record->min,
                                       .max = &record->max,
                                       .max_rate = &record->max_rate,
                                       .max_spread = &record->max_spread,
                                       .spread = &record->spread};
        if (!read_columns(reader, &record->columns, &outputs[i].columns) ||
            !read_fallback(reader, &record->fallback, &outputs[i]) ||
            !check_spread(record, outputs[i].name, reader->failure))
            return false;
    }
    model->outputs = outputs;
    model->output_count = section->count;
    return outputs;
}

bool nt_model_has_input(const nt_model *model, const char *name) {
    bool found = false;
    for (size_t i = 0; i < model->input_count; ++i)
        found |= strcmp(model->inputs[i].name, name) == 0;
    return found;
}

bool nt_model_has_output(const nt_model *model, const char *name) {
    bool found = false;
    for (size_t i = 0; i < model->output_count; ++i)
        found |= strcmp(model->outputs[i].name, name) == 0;
    return found;
}
