/* The top level of a model: its keys, inputs, nodes and outputs. */
#include "runtime/config/model_file.h"

#include <stdio.h>
#include <string.h>

#include "graphs/learner/learner.h"
#include "graphs/suggest.h"
#include "runtime/config/ports.h"
#include "runtime/formats/number.h"
#include "runtime/system/files.h"

#define MODEL_VERSION 1
#define MOST_FILE_BYTES ((size_t)64 << 20)
#define LONGEST_ARMED_WAIT_NS 100000000

typedef struct model_record {
    nt_value version, period, seed, batch, backend, launch, armed_wait, inputs, nodes, outputs,
        taps, weights, learn;
} model_record;

const char *const nt_backend_names[] = {"auto", "cpu", "cuda", NULL};
const char *const nt_launch_names[] = {"on_time", "armed", NULL};

static const nt_key model_keys[] = {
    {NT_KEY(model_record, version, NT_KEY_INTEGER), .flags = NT_KEY_REQUIRED, .least = 1,
     .most = MODEL_VERSION, .help = "The version of this file format."},
    {NT_KEY(model_record, period, NT_KEY_DURATION), .flags = NT_KEY_REQUIRED, .least = 1e-6,
     .most = 3600, .help = "The time from one tick to the next."},
    {NT_KEY(model_record, seed, NT_KEY_INTEGER), .fallback = "1", .least = 1, .most = UINT32_MAX,
     .help = "Seeds noise, first weights and generated networks."},
    {NT_KEY(model_record, batch, NT_KEY_INTEGER), .fallback = "1", .least = 1,
     .most = NT_MOST_STREAMS, .help = "How many streams run through the same weights."},
    {NT_KEY(model_record, backend, NT_KEY_CHOICE), .fallback = "auto", .choices = nt_backend_names,
     .help = "Where it runs. `auto` goes by the work in a tick."},
    {NT_KEY(model_record, launch, NT_KEY_CHOICE), .fallback = "on_time", .choices = nt_launch_names,
     .help =
         "When a GPU launches act: once the inputs are there, or ahead of them. A CPU ignores it."},
    {NT_KEY(model_record, armed_wait, NT_KEY_DURATION), .least = 1e-6,
     .most = LONGEST_ARMED_WAIT_NS / 1e9,
     .help = "How long an armed act waits before it gives up. By default two periods, within this "
             "range."},
    {NT_KEY(model_record, inputs, NT_KEY_RECORD), .flags = NT_KEY_NAMED, .table = &nt_input_keys,
     .help = "What the host writes."},
    {NT_KEY(model_record, nodes, NT_KEY_TREE), .flags = NT_KEY_NAMED | NT_KEY_REQUIRED,
     .help = "Each has an `op`, and that op's keys."},
    {NT_KEY(model_record, outputs, NT_KEY_RECORD), .flags = NT_KEY_NAMED, .table = &nt_output_keys,
     .help = "What the host reads."},
    {NT_KEY(model_record, taps, NT_KEY_TEXT), .flags = NT_KEY_LIST,
     .help = "Tensors or ports to read every tick."},
    {NT_KEY(model_record, weights, NT_KEY_TEXT),
     .help = "A checkpoint or other safetensors file, with the first value of every parameter."},
    {NT_KEY(model_record, learn, NT_KEY_TREE),
     .help = "Training by gradients, with the keys of the next table."},
};

const nt_key_table nt_model_keys = {NT_KEY_TABLE(model_record, model_keys)};

static const nt_op *find_op(const nt_value *node, nt_failure *failure) {
    const nt_tree *name = nt_tree_get(node->data, "op");
    nt_suggestion suggestion = {.unknown = name && name->text ? name->text : ""};
    for (const nt_op *const *op = nt_ops; *op; ++op) {
        if (strcmp((*op)->name, suggestion.unknown) == 0)
            return *op;
        nt_suggestion_offer(&suggestion, (*op)->name);
    }
    if (name && name->text)
        nt_failure_set(failure, NT_FAILED_MODEL, &name->place, "unknown op '%.80s'", name->text);
    else
        nt_failure_set(failure, NT_FAILED_MODEL, &node->name_place, "node '%s' needs the key 'op'",
                       node->name);
    nt_suggestion_append(&suggestion, failure);
    return NULL;
}

static bool read_node(const nt_reader *reader, const nt_value *item, const nt_model *model,
                      nt_model_node *node) {
    for (size_t i = 0; i < model->input_count; ++i) {
        if (strcmp(model->inputs[i].name, item->name) == 0)
            return nt_fail_model(reader->failure, &item->name_place,
                                 "'%s' names both an input and a node", item->name);
    }
    *node = (nt_model_node){
        .name = item->name, .place = item->name_place, .op = find_op(item, reader->failure)};
    if (!node->op)
        return false;
    char title[96];
    snprintf(title, sizeof title, "node '%s'", item->name);
    node->config = nt_read_record(reader, &node->op->keys, item->data,
                                  &(nt_subject){title, item->name_place, "op"});
    return node->config;
}

static bool read_nodes(const nt_reader *reader, const nt_value *section, nt_model *model) {
    if (!section->count)
        return nt_fail_model(reader->failure, &section->place, "a model needs at least one node");
    nt_model_node *nodes = nt_start_section(reader, section, sizeof *nodes);
    for (size_t i = 0; nodes && i < section->count; ++i) {
        if (!read_node(reader, &section->items[i], model, &nodes[i]))
            return false;
    }
    model->nodes = nodes;
    model->node_count = section->count;
    return nodes;
}

static bool read_learner(const nt_reader *reader, const nt_value *section, nt_model *model) {
    if (!section->given)
        return true;
    for (size_t i = 0; i < model->node_count; ++i) {
        if (strcmp(model->nodes[i].name, nt_learner_op.name) == 0)
            return nt_fail_model(
                reader->failure, &model->nodes[i].place,
                "a node cannot be called 'learn' in a model that has that section");
    }
    nt_model_node *learner = nt_pool_take(reader->pool, 1, sizeof *learner);
    if (!learner)
        return nt_fail_memory(reader->failure);
    *learner = (nt_model_node){nt_learner_op.name, section->place, &nt_learner_op,
                               nt_read_record(reader, &nt_learner_op.keys, section->data,
                                              &(nt_subject){"'learn'", section->place, NULL})};
    model->learner = learner;
    return learner->config;
}

/* This comes first, since a newer file's other keys would be unknown here. */
static bool check_version(const nt_tree *root, nt_failure *failure) {
    const nt_tree *version = nt_tree_get(root, "version");
    int64_t number = 0;
    if (version && version->text && nt_parse_integer(version->text, &number) &&
        number > MODEL_VERSION)
        return nt_fail_model(
            failure, &version->place,
            "this model has version %s, and this neurotick reads up to %d; upgrade neurotick",
            version->text, MODEL_VERSION);
    return true;
}

static bool read_model(nt_model_file *file, const nt_tree *root, nt_failure *failure) {
    nt_reader reader = {&file->pool, failure, 0};
    if (!check_version(root, failure))
        return false;
    const model_record *record = nt_read_record(&reader, &nt_model_keys, root,
                                                &(nt_subject){"the model", root->place, NULL});
    if (!record)
        return false;
    nt_model *model = &file->model;
    reader.period_ns = model->period_ns = record->period.integer;
    model->seed = (uint32_t)record->seed.integer;
    model->batch = (uint32_t)record->batch.integer;
    model->batch_place = record->batch.place;
    file->weights = &record->weights;
    model->taps = record->taps.items;
    model->tap_count = record->taps.count;
    file->backend = (nt_backend_choice)record->backend.integer;
    file->launch = (nt_launch_choice)record->launch.integer;
    file->armed_wait_ns =
        record->armed_wait.given
            ? record->armed_wait.integer
            : (int64_t)nt_min_size(2 * (size_t)model->period_ns, LONGEST_ARMED_WAIT_NS);
    return nt_read_inputs(&reader, &record->inputs, model) &&
           read_nodes(&reader, &record->nodes, model) &&
           nt_read_outputs(&reader, &record->outputs, model) &&
           read_learner(&reader, &record->learn, model);
}

/* Data comes last, so that a slip in any key is reported before a long load. */
static bool load_data(nt_model_file *file, const nt_model_request *request, const char *path,
                      nt_failure *failure) {
    const nt_model *model = &file->model;
    file->connectomes = nt_pool_take(&file->pool, model->node_count, sizeof *file->connectomes);
    if (!file->connectomes)
        return nt_fail_memory(failure);
    const nt_search_path search = {path, request->data_directory, &file->data_files};
    nt_loader loader = {search, request->progress, model->seed, &file->pool, failure};
    if (file->weights->given) {
        file->weights_path =
            nt_file_find(&search, file->weights->text, &file->weights->place, &file->pool, failure);
        if (!file->weights_path)
            return false;
    }
    for (size_t i = 0; i < model->node_count; ++i) {
        const nt_model_node *node = &model->nodes[i];
        for (const nt_key *key = node->op->keys.keys;
             key < node->op->keys.keys + node->op->keys.count; ++key) {
            if (key->type != NT_KEY_CONNECTOME)
                continue;
            nt_value *value = nt_record_value((void *)node->config, key);
            if (!nt_connectome_load(&file->connectomes[i], value, &loader))
                return false;
            value->data = &file->connectomes[i];
        }
    }
    return true;
}

bool nt_model_file_read(nt_model_file *file, const nt_model_request *request, nt_failure *failure) {
    const char *path = nt_pool_text(&file->pool, request->path, strlen(request->path));
    if (!path)
        return nt_fail_memory(failure);
    size_t length = request->text ? strlen(request->text) : 0;
    const char *text = request->text
                           ? request->text
                           : nt_file_read(path, MOST_FILE_BYTES, &length, &file->pool, failure);
    const nt_tree *root =
        text ? nt_tree_parse(text, length, path, true, &file->pool, failure) : NULL;
    for (size_t i = 0; root && i < request->override_count; ++i)
        root = nt_tree_override(root, request->overrides[i], &file->pool, failure);
    return root && read_model(file, root, failure) && load_data(file, request, path, failure);
}

void nt_model_file_release(nt_model_file *file) {
    for (size_t i = 0; file->connectomes && i < file->model.node_count; ++i)
        nt_connectome_release(&file->connectomes[i]);
    nt_pool_release(&file->pool);
    *file = (nt_model_file){0};
}
