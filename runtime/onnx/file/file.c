/* Reads an ONNX file, and puts its external data into its tensors. */
#include "runtime/onnx/file/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "kernels/support/random.h"
#include "runtime/formats/number.h"
#include "runtime/onnx/file/messages.h"
#include "runtime/system/machine_memory.h"

#define MAX_BYTES ((size_t)1 << 30)
#define TO_THE_END (-1)
#define EXTERNAL 1 /* a tensor's data_location */

typedef struct reader {
    nt_onnx_file *file;
    const nt_place *asked_at;
    nt_failure *failure;
} reader;

#define refuse(r, ...) nt_fail_at((r)->failure, NT_FAILED_DATA, (r)->asked_at, __VA_ARGS__)

typedef struct range {
    const char *path;
    int64_t offset;
    int64_t length;
} range;

static bool read_open(const reader *r, int file, range asked, nt_pool *pool,
                      ProtobufCBinaryData *data) {
    struct stat status;
    if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode))
        return refuse(r, "%s: is not a regular file", asked.path);
    const int64_t rest = status.st_size - asked.offset;
    if (rest < 0 || asked.length > rest)
        return refuse(r, "%s: is too short for the weights that %s says are in it", asked.path,
                      r->file->path);
    data->len = (size_t)(asked.length == TO_THE_END ? rest : asked.length);
    r->file->bytes += data->len;
    if (r->file->bytes > MAX_BYTES)
        return refuse(r, "%s: is over 1 GiB, which is the limit for an ONNX file with its data",
                      asked.path);
    if (!nt_check_memory((double)r->file->bytes, NT_FAILED_DATA, r->asked_at, asked.path,
                         r->failure))
        return false;
    data->data = nt_pool_take(pool, data->len, 1);
    if (!data->data)
        return nt_fail_memory(r->failure);
    for (size_t done = 0; done < data->len;) {
        const ssize_t got =
            pread(file, data->data + done, data->len - done, asked.offset + (off_t)done);
        if (got <= 0)
            return refuse(r, "%s: cannot be read: %s", asked.path,
                          got ? strerror(errno) : "it has shrunk");
        done += (size_t)got;
    }
    r->file->digest = nt_hash(r->file->digest, data->data, data->len);
    return true;
}

static bool read_range(const reader *r, range asked, nt_pool *pool, ProtobufCBinaryData *data) {
    const int file = open(asked.path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return refuse(r, "%s: cannot be opened: %s", asked.path, strerror(errno));
    const bool read = read_open(r, file, asked, pool, data);
    close(file);
    return read;
}

static bool note_file(const reader *r, const char *path) {
    nt_onnx_file *file = r->file;
    if (file->files && strcmp(file->files->path, path) == 0)
        return true;
    return nt_file_note(&(nt_search_path){.found = &file->files}, path, &file->pool, r->failure);
}

static size_t folder_length(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? (size_t)(slash + 1 - path) : 0;
}

/* Links are followed. A download cache links both files into one other folder, so the folder that
 * the model really is in counts too. A file that is not there is left for the read to report. */
static bool is_beside(const char *model, const char *path) {
    char real[PATH_MAX];
    char named[PATH_MAX];
    char home[PATH_MAX];
    if (!realpath(path, real))
        return true;
    if (realpath(model, home) && strncmp(real, home, folder_length(home)) == 0)
        return true;
    snprintf(named, sizeof named, "%.*s.", (int)folder_length(model), model);
    if (!realpath(named, home))
        return false;
    const size_t length = strlen(home);
    return strncmp(real, home, length) == 0 && real[length] == '/';
}

static bool climbs(const char *location) {
    const char *step = location;
    while (*step && !(strcspn(step, "/") == 2 && strncmp(step, "..", 2) == 0))
        step += strcspn(step, "/") + (strchr(step, '/') != NULL);
    return *step || *location == '/';
}

static bool read_count(const nt_onnx_tensor *tensor, const char *key, int64_t *count) {
    const char *text = nt_onnx_find_property(tensor->external_data, tensor->n_external_data, key);
    return !text || (nt_parse_integer(text, count) && *count >= 0);
}

static bool read_external(const reader *r, nt_onnx_tensor *tensor) {
    nt_onnx_file *file = r->file;
    const char *name = nt_onnx_text(tensor->name);
    const char *location =
        nt_onnx_find_property(tensor->external_data, tensor->n_external_data, "location");
    range asked = {.length = TO_THE_END};
    if (!location || !*location || !read_count(tensor, "offset", &asked.offset) ||
        !read_count(tensor, "length", &asked.length))
        return refuse(r, "%s: is damaged: it does not say where the data of '%.200s' is",
                      file->path, name);
    asked.path =
        nt_pool_format(&file->pool, "%.*s%s", (int)folder_length(file->path), file->path, location);
    if (!asked.path)
        return nt_fail_memory(r->failure);
    if (climbs(location) || !is_beside(file->path, asked.path))
        return refuse(
            r, "%s: the external data of '%.200s' is in '%.200s', outside the model's folder",
            file->path, name, location);
    tensor->has_raw_data = true;
    tensor->has_data_location = false;
    tensor->data_location = 0;
    tensor->n_external_data = 0;
    return read_range(r, asked, &file->pool, &tensor->raw_data) && note_file(r, asked.path);
}

static bool take_tensor(const reader *r, nt_onnx_tensor *t) {
    return t->data_location != EXTERNAL || read_external(r, t);
}

static bool take_attributes(const reader *r, nt_onnx_node *const *nodes, size_t count) {
    for (size_t i = 0; i < count; ++i) {
        for (size_t k = 0; k < nodes[i]->n_attribute; ++k) {
            if (nodes[i]->attribute[k]->t && !take_tensor(r, nodes[i]->attribute[k]->t))
                return false;
        }
    }
    return true;
}

static bool take_tensors(const reader *r, const nt_onnx_model *model) {
    bool taken = take_attributes(r, model->graph->node, model->graph->n_node);
    for (size_t i = 0; taken && i < model->graph->n_initializer; ++i)
        taken = take_tensor(r, model->graph->initializer[i]);
    for (size_t i = 0; taken && i < model->n_functions; ++i)
        taken = take_attributes(r, model->functions[i]->node, model->functions[i]->n_node);
    return taken;
}

static const char *guess_kind(ProtobufCBinaryData bytes) {
    static const struct {
        const char *start, *kind;
    } kinds[] = {
        {"version https://git-lfs",
         "is a Git LFS pointer, not the model; fetch that with `git lfs pull`"},
        {"PK\3\4", "is a zip archive, as PyTorch and Keras save; export it to ONNX first"},
        {"<!DOCTYPE", "is a web page, not the model; download the raw file"},
    };
    size_t blank = 0;
    while (blank < bytes.len && bytes.data[blank] == '\n')
        ++blank;
    for (size_t i = 0; i < NT_COUNT(kinds); ++i) {
        const size_t length = strlen(kinds[i].start);
        if (bytes.len - blank >= length && memcmp(bytes.data + blank, kinds[i].start, length) == 0)
            return kinds[i].kind;
    }
    return bytes.len ? "is not an ONNX model, or is damaged or cut short" : "is empty";
}

static bool decode(const reader *r, ProtobufCBinaryData bytes) {
    nt_onnx_file *file = r->file;
    nt_onnx_budget budget = nt_onnx_budget_for(bytes.len, &file->pool);
    nt_onnx_model *model =
        nt_onnx_decode(&nt_onnx__model__descriptor, bytes.data, bytes.len, &budget);
    if (budget.exhausted)
        return nt_fail_memory(r->failure);
    if (budget.overdrawn)
        return refuse(r, "%s: is too large for this machine's memory, or is damaged", file->path);
    if (!model || !model->graph || !model->n_opset_import)
        return refuse(r, "%s: %s", file->path, guess_kind(bytes));
    file->model = model;
    return take_tensors(r, model);
}

nt_onnx_file *nt_onnx_file_read(const char *path, const nt_place *asked_at, nt_failure *failure) {
    nt_onnx_file *file = nt_allocate(1, sizeof *file);
    if (file) {
        file->holders = 1;
        file->path = nt_pool_format(&file->pool, "%s", path);
    }
    const reader r = {file, asked_at, failure};
    nt_pool encoded = {0};
    ProtobufCBinaryData bytes = {0};
    const bool read = file && file->path
                          ? note_file(&r, file->path) &&
                                read_range(&r, (range){path, 0, TO_THE_END}, &encoded, &bytes) &&
                                decode(&r, bytes)
                          : nt_fail_memory(failure);
    nt_pool_release(&encoded);
    if (read)
        return file;
    nt_onnx_file_drop(file);
    return NULL;
}

void nt_onnx_file_drop(nt_onnx_file *file) {
    if (!file || --file->holders)
        return;
    nt_pool_release(&file->pool);
    free(file);
}
