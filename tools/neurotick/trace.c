/* Feeds a trace's inputs to every stream, and compares the outputs. */
#include "tools/neurotick/trace.h"

#include <math.h>
#include <string.h>

#include "runtime/engine/engine.h"
#include "runtime/formats/safetensors.h"

#define TOLERANCE 1e-4

/* One tensor of the file. */
typedef struct track {
    const nt_stored_tensor *tensor;
    bool is_input;
    nt_port port;
    size_t size;
    float *values; /* one tick's, for all streams */
    double squared_error;
    double squared_size;
} track;

typedef struct replay {
    nt_engine *engine;
    const nt_place *place;
    const char *path;
    nt_pool pool;
    nt_safetensors file;
    track *tracks;
    nt_failure *failure;
} replay;

#define refuse(r, format, ...)                                                                     \
    nt_fail_at((r)->failure, NT_FAILED_DATA, (r)->place, "%s " format, (r)->path, __VA_ARGS__)

static bool bind_track(replay *r, const nt_stored_tensor *tensor, track *t) {
    const char *name = strchr(tensor->name, ':');
    const bool is_input = strncmp(tensor->name, "input:", 6) == 0;
    if (!name || (!is_input && strncmp(tensor->name, "output:", 7) != 0))
        return refuse(r, "has '%.200s', and a trace has only 'input:NAME' and 'output:NAME'",
                      tensor->name);
    const nt_port port = (is_input ? nt_input : nt_output)(r->engine, name + 1);
    const nt_port_info *info = nt_port_at(r->engine, port);
    if (!info)
        return refuse(r, "has '%.200s', but %s", tensor->name, nt_last_error(r->engine));
    const size_t ticks = r->file.tensors[0].shape[0];
    if (tensor->element != NT_ELEMENT_F32 || tensor->rank != 2 || tensor->shape[0] != ticks ||
        tensor->shape[1] != info->size / info->streams)
        return refuse(r, "should have '%s' as F32 [%zu, %zu]", tensor->name, ticks,
                      info->size / info->streams);
    *t = (track){tensor, is_input, port, info->size,
                 .values = nt_pool_take(&r->pool, info->size, sizeof(float))};
    return t->values || nt_fail_memory(r->failure);
}

static bool play_tick(const replay *r, size_t tick) {
    track *end = r->tracks + r->file.tensor_count;
    for (track *t = r->tracks; t < end; ++t) {
        const size_t channels = t->tensor->shape[1];
        for (size_t first = 0; first < t->size; first += channels)
            memcpy(t->values + first,
                   (const char *)t->tensor->data + tick * channels * sizeof(float),
                   channels * sizeof(float));
        if (t->is_input)
            nt_write(r->engine, t->port, t->values, t->size);
    }
    if (nt_step(r->engine) != NT_OK)
        return nt_fail(r->failure, NT_FAILED_DEVICE, "%s", nt_last_error(r->engine));
    for (track *t = r->tracks; t < end; ++t) {
        const float *ours = t->is_input ? NULL : nt_view(r->engine, t->port);
        for (size_t i = 0; ours && i < t->size; ++i) {
            t->squared_error += pow((double)ours[i] - t->values[i], 2);
            t->squared_size += pow(t->values[i], 2);
        }
    }
    return true;
}

static bool judge(const replay *r, trace_result *result) {
    bool compared = false;
    for (const track *t = r->tracks; t < r->tracks + r->file.tensor_count; ++t) {
        const double error = t->squared_error == 0 ? 0 : sqrt(t->squared_error / t->squared_size);
        if (!(error <= TOLERANCE))
            return refuse(r,
                          "differs from the model in '%s', by %.2g of its norm; if you changed the "
                          "model or its weights on purpose, remove 'trace'",
                          t->tensor->name, error);
        result->error = fmax(result->error, error);
        compared |= !t->is_input;
    }
    return (compared && result->ticks) || refuse(r, "has no %s to compare", "output");
}

static bool play(replay *r, trace_result *result) {
    r->tracks = nt_pool_take(&r->pool, r->file.tensor_count, sizeof *r->tracks);
    bool good = r->tracks || nt_fail_memory(r->failure);
    for (size_t i = 0; good && i < r->file.tensor_count; ++i)
        good = bind_track(r, &r->file.tensors[i], &r->tracks[i]);
    result->ticks = r->file.tensor_count ? r->file.tensors[0].shape[0] : 0;
    nt_set_learning(r->engine, false);
    for (size_t tick = 0; good && tick < result->ticks; ++tick)
        good = play_tick(r, tick);
    return good && judge(r, result);
}

bool trace_replay(nt_engine *engine, trace_result *result, nt_failure *failure) {
    const nt_model_file *model = engine->io.table->file;
    *result = (trace_result){0};
    if (!model->trace->given)
        return true;
    replay r = {.engine = engine, .place = &model->trace->place, .failure = failure};
    nt_found_file *found = NULL;
    r.path = nt_file_find(&(nt_search_path){model->path, model->data_directory, &found},
                          model->trace->text, r.place, &r.pool, failure);
    const bool good =
        r.path && nt_safetensors_read(&r.file, r.path, &r.pool, failure) && play(&r, result);
    nt_pool_release(&r.pool);
    return good;
}
