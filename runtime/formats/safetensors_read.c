/* Reads a safetensors file whole, and trusts nothing in it. */
#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "runtime/formats/safetensors.h"
#include "runtime/formats/safetensors_header.h"
#include "runtime/system/machine_memory.h"

typedef struct reader {
    nt_place place;
    nt_pool *pool;
    nt_failure *failure;
    char *bytes;
    size_t length;
    size_t data_start;
} reader;

#define refuse(r, ...) nt_fail_at((r)->failure, NT_FAILED_DATA, &(r)->place, __VA_ARGS__)

static bool read_up_to(reader *r, int file, char *to, size_t from, size_t end) {
    while (from < end) {
        ssize_t got = pread(file, to + from, end - from, (off_t)from);
        if (got <= 0 && (got == 0 || errno != EINTR))
            return refuse(r, "cannot be read: %s", got ? strerror(errno) : "it ends too soon");
        from += got > 0 ? (size_t)got : 0;
    }
    return true;
}

/* It looks at the start first, so that a huge file of another kind is not read. */
static bool read_bytes(reader *r, int file) {
    struct stat status;
    if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode))
        return refuse(r, "is not a regular file");
    r->length = (size_t)status.st_size;
    char start[NT_START_BYTES];
    if (r->length < sizeof start)
        return refuse(r, "is cut short: it has only %zu bytes", r->length);
    if (!read_up_to(r, file, start, 0, sizeof start))
        return false;
    r->data_start = nt_header_end(start);
    if (r->data_start == NT_NO_HEADER)
        return refuse(r, "is not a safetensors file, or its start is damaged");
    if (r->data_start > r->length)
        return refuse(
            r, "is cut short or damaged: its header alone should take %zu bytes, and it has %zu",
            r->data_start, r->length);
    if (!nt_check_memory((double)r->length, NT_FAILED_DATA, &r->place, "this file", r->failure))
        return false;
    r->bytes = nt_pool_take(r->pool, r->length, 1);
    return r->bytes ? read_up_to(r, file, r->bytes, 0, r->length) : nt_fail_memory(r->failure);
}

static bool read_size(const json_t *number, size_t *size) {
    *size = (size_t)json_integer_value(number);
    return json_is_integer(number) && json_integer_value(number) >= 0;
}

static bool read_tensor(reader *r, const char *name, const json_t *entry,
                        nt_stored_tensor *tensor) {
    const char *dtype = json_string_value(json_object_get(entry, "dtype"));
    const json_t *shape = json_object_get(entry, "shape");
    const json_t *offsets = json_object_get(entry, "data_offsets");
    size_t begin = 0;
    size_t end = 0;
    if (!dtype || !json_is_array(shape) || json_array_size(shape) > NT_STORED_RANK ||
        json_array_size(offsets) != 2 || !read_size(json_array_get(offsets, 0), &begin) ||
        !read_size(json_array_get(offsets, 1), &end))
        return refuse(r, "is damaged: the entry of tensor '%.200s' is not whole", name);
    unsigned element = 0;
    while (element <= NT_ELEMENT_I16 &&
           (!nt_dtype_names[element] || strcmp(nt_dtype_names[element], dtype) != 0))
        ++element;
    if (element > NT_ELEMENT_I16)
        return refuse(r, "tensor '%.200s' is of type %.20s; save it as F32", name, dtype);
    *tensor = (nt_stored_tensor){.name = nt_pool_format(r->pool, "%s", name),
                                 .element = (nt_element)element,
                                 .rank = (unsigned)json_array_size(shape),
                                 .bytes = nt_element_bytes((nt_element)element, 1)};
    bool sized = true;
    for (unsigned axis = 0; sized && axis < tensor->rank; ++axis)
        sized = read_size(json_array_get(shape, axis), &tensor->shape[axis]) &&
                !__builtin_mul_overflow(tensor->bytes, tensor->shape[axis], &tensor->bytes);
    if (!sized || end < begin || end - begin != tensor->bytes)
        return refuse(r, "is damaged: the shape of tensor '%.200s' does not fit its bytes", name);
    if (end > r->length - r->data_start)
        return refuse(r, "is cut short: it ends before tensor '%.200s' does", name);
    tensor->data = r->bytes + r->data_start + begin;
    return tensor->name || nt_fail_memory(r->failure);
}

static int compare_places(const void *first, const void *second) {
    const nt_stored_tensor *a = first;
    const nt_stored_tensor *b = second;
    if (a->data != b->data)
        return (const char *)a->data < (const char *)b->data ? -1 : 1;
    return (a->bytes > b->bytes) - (a->bytes < b->bytes);
}

/* The format has the tensors end to end, from the header to the last byte. */
static bool check_layout(reader *r, const nt_safetensors *contents) {
    const size_t count = contents->tensor_count;
    nt_stored_tensor *sorted = nt_pool_take(r->pool, count, sizeof *sorted);
    if (!sorted)
        return nt_fail_memory(r->failure);
    memcpy(sorted, contents->tensors, count * sizeof *sorted);
    qsort(sorted, count, sizeof *sorted, compare_places);
    size_t end = r->data_start;
    for (size_t i = 0; i < count; end += sorted[i++].bytes) {
        const size_t begin = (size_t)((const char *)sorted[i].data - r->bytes);
        if (begin < end)
            return refuse(r, "is damaged: tensors '%.200s' and '%.200s' overlap",
                          sorted[i - 1].name, sorted[i].name);
        if (begin > end)
            return refuse(r, "is damaged: the %zu bytes before tensor '%.200s' belong to none",
                          begin - end, sorted[i].name);
    }
    return end == r->length ||
           refuse(r, "is damaged: its last %zu bytes belong to no tensor", r->length - end);
}

static bool check_sum(reader *r) {
    char *digits = nt_find_checksum(r->bytes, r->data_start);
    char stated[NT_CHECKSUM_DIGITS] = {0};
    char found[32];
    if (digits) {
        memcpy(stated, digits, sizeof stated);
        memset(digits, '0', sizeof stated);
    }
    snprintf(found, sizeof found, "%08lx", crc32_z(0, (const Bytef *)r->bytes, r->length));
    return memcmp(stated, found, sizeof stated) == 0 ||
           refuse(r, "is damaged: its checksum does not match. A file that another tool rewrote "
                     "can serve as 'weights', without the metadata '" NT_CHECKSUM_KEY "'");
}

static bool read_notes(reader *r, json_t *notes, nt_safetensors *contents) {
    if (notes && !json_is_object(notes) && !json_is_null(notes))
        return refuse(r, "is damaged: its metadata is not a JSON object");
    contents->digest = nt_header_digest(r->bytes, r->data_start, r->length);
    contents->notes = nt_pool_take(r->pool, json_object_size(notes), sizeof *contents->notes);
    if (!contents->notes)
        return nt_fail_memory(r->failure);
    for (void *at = json_object_iter(notes); at; at = json_object_iter_next(notes, at)) {
        const char *key = json_object_iter_key(at);
        const char *text = json_string_value(json_object_iter_value(at));
        if (!text)
            return refuse(r, "is damaged: the metadata '%.200s' is not text", key);
        if (strcmp(key, NT_CHECKSUM_KEY) == 0) {
            contents->checked = true;
            continue;
        }
        nt_note *note = &contents->notes[contents->note_count++];
        *note = (nt_note){nt_pool_format(r->pool, "%s", key), nt_pool_format(r->pool, "%s", text)};
        if (!note->key || !note->text)
            return nt_fail_memory(r->failure);
    }
    return !contents->checked || check_sum(r);
}

static bool read_header(reader *r, json_t *header, nt_safetensors *contents) {
    contents->tensors = nt_pool_take(r->pool, json_object_size(header), sizeof *contents->tensors);
    if (!contents->tensors)
        return nt_fail_memory(r->failure);
    for (void *at = json_object_iter(header); at; at = json_object_iter_next(header, at)) {
        const char *name = json_object_iter_key(at);
        if (strcmp(name, NT_METADATA_KEY) != 0 &&
            !read_tensor(r, name, json_object_iter_value(at),
                         &contents->tensors[contents->tensor_count++]))
            return false;
    }
    return check_layout(r, contents) &&
           read_notes(r, json_object_get(header, NT_METADATA_KEY), contents);
}

/* Short of memory, jansson may drop a character and go on. A second reading shows that. */
static json_t *parse_header(reader *r) {
    json_error_t error;
    json_t *readings[2];
    for (size_t i = 0; i < NT_COUNT(readings); ++i)
        readings[i] = json_loadb(r->bytes + sizeof(uint64_t), r->data_start - sizeof(uint64_t),
                                 JSON_REJECT_DUPLICATES, &error);
    const bool same = json_equal(readings[0], readings[1]);
    if (!readings[0] && !readings[1] && *error.text)
        (void)refuse(r, "is damaged: at byte %d of its header, %s", error.position, error.text);
    else if (!same)
        (void)nt_fail_memory(r->failure);
    json_decref(readings[1]);
    if (same)
        return readings[0];
    json_decref(readings[0]);
    return NULL;
}

bool nt_safetensors_read(nt_safetensors *contents, const char *path, nt_pool *pool,
                         nt_failure *failure) {
    reader r = {.place = {.file = path}, .pool = pool, .failure = failure};
    *contents = (nt_safetensors){0};
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return refuse(&r, "cannot be opened: %s", strerror(errno));
    bool good = read_bytes(&r, file);
    close(file);
    if (!good)
        return false;
    json_t *header = parse_header(&r);
    good = header && read_header(&r, header, contents);
    json_decref(header);
    return good;
}
