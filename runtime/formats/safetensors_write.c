/* Writes a safetensors file, with its checksum. */
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "runtime/formats/safetensors_header.h"

/* Jansson's setters fail for a NULL object or value, so running out of memory shows in them. */
static bool describe_tensor(json_t *header, const nt_stored_tensor *tensor, size_t offset) {
    json_t *shape = json_array();
    bool good = true;
    for (unsigned axis = 0; axis < tensor->rank; ++axis)
        good &= json_array_append_new(shape, json_integer((json_int_t)tensor->shape[axis])) == 0;
    json_t *entry = json_pack("{s:s, s:o, s:[I, I]}", "dtype", nt_dtype_names[tensor->element],
                              "shape", shape, "data_offsets", (json_int_t)offset,
                              (json_int_t)offset + (json_int_t)tensor->bytes);
    return json_object_set_new(header, tensor->name, entry) == 0 && good;
}

/* The widest types go first, which aligns each tensor. `pieces` gets them in that order. */
static char *make_header(const nt_safetensors *contents, nt_extent *pieces) {
    json_t *header = json_object();
    json_t *notes = json_pack("{s:s}", NT_CHECKSUM_KEY, NT_NO_CHECKSUM);
    bool good = true;
    for (size_t i = 0; i < contents->note_count; ++i)
        good &= json_object_set_new(notes, contents->notes[i].key,
                                    json_string(contents->notes[i].text)) == 0;
    good &= json_object_set_new(header, NT_METADATA_KEY, notes) == 0;
    size_t offset = 0;
    for (size_t width = 8; width >= 2; width /= 2) {
        for (size_t i = 0; i < contents->tensor_count; ++i) {
            const nt_stored_tensor *tensor = &contents->tensors[i];
            if (nt_element_bytes(tensor->element, 1) != width)
                continue;
            good &= describe_tensor(header, tensor, offset);
            *pieces++ = (nt_extent){tensor->data, tensor->bytes};
            offset += tensor->bytes;
        }
    }
    const size_t length = good ? json_dumpb(header, NULL, 0, JSON_COMPACT) : 0;
    const uint64_t padded = nt_round_up(length, 8);
    char *bytes = length ? malloc(sizeof padded + padded) : NULL;
    if (bytes) {
        memcpy(bytes, &padded, sizeof padded);
        memset(bytes + sizeof padded, ' ', padded);
    }
    if (bytes && json_dumpb(header, bytes + sizeof padded, length, JSON_COMPACT) != length) {
        free(bytes);
        bytes = NULL;
    }
    json_decref(header);
    return bytes;
}

bool nt_safetensors_write(const nt_safetensors *contents, const char *path, nt_lineage *lineage,
                          FILE *report, nt_failure *failure) {
    const size_t count = 1 + contents->tensor_count;
    nt_extent *pieces = calloc(count, sizeof *pieces);
    char *header = pieces ? make_header(contents, pieces + 1) : NULL;
    bool written = header || nt_fail_memory(failure);
    if (written) {
        uint64_t length = 0;
        memcpy(&length, header, sizeof length);
        pieces[0] = (nt_extent){header, sizeof length + length};
        uLong crc = 0;
        for (size_t i = 0; i < count; ++i)
            crc = crc32_z(crc, pieces[i].start, pieces[i].bytes);
        char digits[32];
        snprintf(digits, sizeof digits, "%08lx", crc);
        memcpy(nt_find_checksum(header, pieces[0].bytes), digits, NT_CHECKSUM_DIGITS);
        written = nt_safetensors_replace(path, pieces, count, lineage, report, failure);
    }
    free(header);
    free(pieces);
    return written;
}
