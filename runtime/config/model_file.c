/* The top level of a model: its keys, and the order in which its parts and data are read. */
#include "runtime/config/model_file.h"

#include <stdlib.h>
#include <string.h>

#include "graphs/registry/registry.h"
#include "runtime/config/nodes.h"
#include "runtime/config/override.h"
#include "runtime/config/ports.h"
#include "runtime/formats/number.h"
#include "runtime/system/files.h"

#define MODEL_VERSION 1
#define LONGEST_ARMED_WAIT_NS 100000000

typedef struct model_record {
    nt_value version, period, seed, batch, backend, launch, armed_wait, inputs, nodes, outputs,
        taps, fade, weights, trace, plugins, stream;
} model_record;

const char *const nt_backend_names[] = {"auto", "cpu", "cuda", NULL};
const char *const nt_launch_names[] = {"on_time", "armed", NULL};

static const nt_key model_keys[] = {
    {NT_KEY(model_record, version, NT_KEY_INTEGER), .flags = NT_KEY_REQUIRED, .min = 1,
     .max = MODEL_VERSION, .help = "The version of this file format."},
    {NT_KEY(model_record, period, NT_KEY_DURATION), .flags = NT_KEY_REQUIRED, .min = 1e-6,
     .max = 3600, .help = "The time from one tick to the next, or a rate such as `60Hz`."},
    {NT_KEY(model_record, seed, NT_KEY_INTEGER), .flags = NT_KEY_INITIAL, .default_text = "1",
     .min = 1, .max = UINT32_MAX, .help = "Seeds noise, first weights and generated networks."},
    {NT_KEY(model_record, batch, NT_KEY_INTEGER), .default_text = "1", .min = 1,
     .max = NT_MAX_STREAMS, .help = "How many streams run through the same weights."},
    {NT_KEY(model_record, backend, NT_KEY_CHOICE), .default_text = "auto",
     .choices = nt_backend_names, .help = "Where it runs. `auto` goes by the work in a tick."},
    {NT_KEY(model_record, launch, NT_KEY_CHOICE), .default_text = "on_time",
     .choices = nt_launch_names,
     .help =
         "When a GPU launches act: once the inputs are there, or ahead of them. A CPU ignores it."},
    {NT_KEY(model_record, armed_wait, NT_KEY_DURATION), .min = 1e-6,
     .max = LONGEST_ARMED_WAIT_NS / 1e9,
     .help = "How long an armed act waits before it gives up. By default two periods, within this "
             "range."},
    {NT_KEY(model_record, inputs, NT_KEY_RECORD), .flags = NT_KEY_NAMED, .table = &nt_input_keys,
     .help = "What the host writes."},
    {NT_KEY(model_record, nodes, NT_KEY_TREE),
     .flags = NT_KEY_NAMED | NT_KEY_REQUIRED | NT_KEY_SECTION,
     .help = "Each has an `op`, and that op's keys."},
    {NT_KEY(model_record, outputs, NT_KEY_RECORD), .flags = NT_KEY_NAMED, .table = &nt_output_keys,
     .help = "What the host reads."},
    {NT_KEY(model_record, taps, NT_KEY_TEXT), .flags = NT_KEY_LIST,
     .help = "Tensors or ports to read every tick."},
    {NT_KEY(model_record, fade, NT_KEY_TICKS), .flags = NT_KEY_LIVE, .default_text = "100ms",
     .max = 60, .help = "How long outputs take to reach a model that was changed, or rolled back."},
    {NT_KEY(model_record, weights, NT_KEY_TEXT), .flags = NT_KEY_INITIAL,
     .help = "A checkpoint or other safetensors file, with the first value of every parameter."},
    {NT_KEY(model_record, trace, NT_KEY_TEXT), .flags = NT_KEY_LIVE,
     .help = "A safetensors file of inputs and their right outputs, for `neurotick check`."},
    {NT_KEY(model_record, plugins, NT_KEY_TREE), .flags = NT_KEY_NAMED | NT_KEY_LIVE,
     .help = "Each has `use`, which names a plugin, and that one's parameters."},
    {NT_KEY(model_record, stream, NT_KEY_TREE), .flags = NT_KEY_SECTION | NT_KEY_LIVE,
     .help = "Publishes what the model does, with the keys of `stream` below. `{}` takes their "
             "defaults."},
};

const nt_key_table nt_model_keys = {NT_KEY_TABLE(model_record, model_keys), .templates = true};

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

/* Keys beside the period count in ticks too. A bad period is refused before those are read. */
static int64_t peek_period(const nt_tree *root) {
    const nt_tree *period = nt_tree_get(root, "period");
    int64_t ns = 0;
    return period && period->text && nt_parse_duration(period->text, 0, &ns) ? ns : 0;
}

static bool read_stream(const nt_reader *reader, const nt_value *section, nt_model_file *file) {
    if (section->given)
        file->stream = nt_read_record(reader, &nt_stream_keys, section->data,
                                      &(nt_subject){.title = "'stream'", .place = section->place});
    return !section->given || file->stream;
}

static bool list_entries(nt_model_file *file, nt_failure *failure) {
    if (file->stream)
        nt_entries_add_record(&file->entries, "stream", &nt_stream_keys, file->stream);
    return !file->entries.exhausted || nt_fail_memory(failure);
}

static bool read_model(nt_model_file *file, const nt_tree *root, nt_failure *failure) {
    const nt_reader reader = {&file->pool, failure, peek_period(root)};
    if (!check_version(root, failure))
        return false;
    const model_record *record = nt_read_record(
        &reader, &nt_model_keys, root,
        &(nt_subject){.title = "the model", .place = root->place, .sections = nt_learners});
    if (!record)
        return false;
    nt_model *model = &file->model;
    model->period_ns = record->period.integer;
    model->fade_ticks = (uint32_t)record->fade.integer;
    model->seed = (uint32_t)record->seed.integer;
    model->batch = (uint32_t)record->batch.integer;
    model->batch_place = record->batch.place;
    file->weights = &record->weights;
    file->trace = &record->trace;
    file->plugins = &record->plugins;
    model->taps = record->taps.items;
    model->tap_count = record->taps.count;
    file->backend = (nt_backend_choice)record->backend.integer;
    file->launch = (nt_launch_choice)record->launch.integer;
    file->armed_wait_ns =
        record->armed_wait.given
            ? record->armed_wait.integer
            : (int64_t)nt_min_size(2 * (size_t)model->period_ns, LONGEST_ARMED_WAIT_NS);
    nt_entries_add_record(&file->entries, "", &nt_model_keys, record);
    return nt_start_section(&reader, file->plugins, 0) &&
           nt_read_inputs(&reader, &record->inputs, model) &&
           nt_read_nodes(&reader, &record->nodes, model, &file->entries) &&
           nt_read_outputs(&reader, &record->outputs, model) &&
           nt_read_learners(&reader, root, model, &file->entries) &&
           read_stream(&reader, &record->stream, file) && list_entries(file, failure);
}

static bool find_weights(nt_model_file *file, const nt_model_request *request,
                         const nt_search_path *search, nt_failure *failure) {
    const nt_model_file *earlier = request->earlier;
    if (!file->weights->given)
        return true;
    if (request->trusts_files && earlier->weights->given &&
        strcmp(earlier->weights->text, file->weights->text) == 0) {
        file->weights_path = nt_pool_format(&file->pool, "%s", earlier->weights_path);
        return file->weights_path
                   ? nt_file_note(search, file->weights_path, &file->pool, failure) != NULL
                   : nt_fail_memory(failure);
    }
    file->weights_path =
        nt_file_find(search, file->weights->text, &file->weights->place, &file->pool, failure);
    return file->weights_path;
}

static bool load_network(nt_model_file *file, const nt_model_request *request, size_t node,
                         nt_value *source, const nt_loader *loader) {
    const nt_model_node *given = &file->model.nodes[node];
    nt_loader own = *loader;
    if (given->op->populate &&
        !given->op->populate(given->config, &file->pool, &own.populations, own.failure))
        return false;
    nt_network *earlier = nt_model_file_network(request->earlier, given->name);
    nt_network *network = file->networks[node] =
        nt_network_get(earlier, request->trusts_files, source, own);
    if (!network)
        return false;
    /* A network's baselines follow from the seed, and stay with it. */
    ((nt_entry *)nt_entries_find(&file->entries, "seed"))->flags &= ~(unsigned)NT_KEY_INITIAL;
    source->data = &network->connectome;
    for (const nt_found_file *found = network->files; found; found = found->next) {
        if (!nt_file_note(&loader->search, found->path, &file->pool, loader->failure))
            return false;
    }
    return true;
}

static bool number_neurons(nt_model_file *file, const nt_model_request *request, size_t node,
                           nt_value *count, nt_failure *failure) {
    nt_network *earlier = nt_model_file_network(request->earlier, file->model.nodes[node].name);
    nt_network *network = file->networks[node] =
        nt_network_get_unwired(earlier, (uint32_t)count->integer, failure);
    count->data = network ? &network->connectome : NULL;
    return network;
}

/* Data comes last, so that a slip in any key is reported before a long load. */
static bool load_data(nt_model_file *file, const nt_model_request *request, const char *path,
                      nt_failure *failure) {
    const nt_model *model = &file->model;
    file->path = path;
    file->data_directory =
        request->data_directory ? nt_pool_format(&file->pool, "%s", request->data_directory) : NULL;
    if (request->data_directory && !file->data_directory)
        return nt_fail_memory(failure);
    const nt_search_path search = {path, file->data_directory, &file->data_files};
    const nt_loader loader = {
        .search = search, .progress = request->progress, .seed = model->seed, .failure = failure};
    const nt_import_request imports = {.model = &file->model,
                                       .entries = &file->entries,
                                       .pool = &file->pool,
                                       .search = search,
                                       .trusted = request->trusts_files ? &request->earlier->imports
                                                                        : NULL,
                                       .failure = failure};
    if (!find_weights(file, request, &search, failure) ||
        !nt_imports_load(&file->imports, &imports))
        return false;
    file->networks = nt_pool_take(&file->pool, model->node_count, sizeof(nt_network *));
    if (!file->networks)
        return nt_fail_memory(failure);
    for (size_t i = 0; i < model->node_count; ++i) {
        const nt_key_table *table = &model->nodes[i].op->keys;
        for (const nt_key *key = table->keys; key < table->keys + table->count; ++key) {
            nt_value *value = nt_record_value((void *)model->nodes[i].config, key);
            if (key->type == NT_KEY_CONNECTOME && !load_network(file, request, i, value, &loader))
                return false;
            if (key->flags & NT_KEY_NEURONS && !number_neurons(file, request, i, value, failure))
                return false;
        }
    }
    return true;
}

static const nt_tree *apply_overrides(nt_model_file *file, const nt_model_request *request,
                                      nt_failure *failure) {
    const nt_tree *root = file->written;
    file->overrides = nt_pool_take(&file->pool, request->override_count, sizeof *file->overrides);
    for (size_t i = 0; root && i < request->override_count; ++i) {
        const char *own = nt_pool_format(&file->pool, "%s", request->overrides[i]);
        if (!own || !file->overrides) {
            (void)nt_fail_memory(failure);
            return NULL;
        }
        file->overrides[file->override_count++] = own;
        root = nt_tree_override(root, own, &file->pool, failure);
    }
    return root;
}

static bool read_file(nt_model_file *file, const nt_model_request *request, nt_failure *failure) {
    const char *path = nt_pool_text(&file->pool, request->path, strlen(request->path));
    file->length = request->length;
    file->text = request->text ? nt_pool_text(&file->pool, request->text, request->length) : NULL;
    if (!path || (request->text && !file->text))
        return nt_fail_memory(failure);
    const bool is_onnx = nt_path_is_onnx(path);
    if (!file->text && is_onnx)
        file->text = nt_onnx_starter_model(path, &file->length, &file->pool, failure);
    else if (!file->text)
        file->text = nt_file_read(path, NT_MAX_MODEL_BYTES, &file->length, &file->pool, failure);
    if (!file->text)
        return false;
    file->written = nt_tree_parse(file->text, file->length, path, !is_onnx, &file->pool, failure);
    const nt_tree *root = file->written ? apply_overrides(file, request, failure) : NULL;
    return root && read_model(file, root, failure) && load_data(file, request, path, failure);
}

nt_model_file *nt_model_file_read(const nt_model_request *request, nt_failure *failure) {
    nt_model_file *file = nt_allocate(1, sizeof *file);
    if (file ? read_file(nt_model_file_hold(file), request, failure) : nt_fail_memory(failure))
        return file;
    nt_model_file_drop(file);
    return NULL;
}

void nt_model_file_drop(nt_model_file *file) {
    if (!file || --file->holders)
        return;
    for (size_t i = 0; file->networks && i < file->model.node_count; ++i)
        nt_network_drop(file->networks[i]);
    nt_imports_release(&file->imports);
    nt_entries_release(&file->entries);
    nt_pool_release(&file->pool);
    free(file);
}

nt_network *nt_model_file_network(const nt_model_file *file, const char *node) {
    for (size_t i = 0; file && i < file->model.node_count; ++i) {
        if (strcmp(file->model.nodes[i].name, node) == 0)
            return file->networks[i];
    }
    return NULL;
}

static bool networks_are_among(const nt_model_file *these, const nt_model_file *others) {
    bool among = true;
    for (size_t i = 0; i < these->model.node_count; ++i)
        among &= these->networks[i] == nt_model_file_network(others, these->model.nodes[i].name);
    return among;
}

bool nt_model_file_same_networks(const nt_model_file *a, const nt_model_file *b) {
    return networks_are_among(a, b) && networks_are_among(b, a);
}

bool nt_model_file_same_structure(const nt_model_file *a, const nt_model_file *b) {
    return nt_entries_structure(&a->entries) == nt_entries_structure(&b->entries) &&
           nt_model_file_same_networks(a, b);
}
