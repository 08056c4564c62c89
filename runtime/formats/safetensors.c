/* Finds, compares and describes the tensors and notes of a safetensors file. */
#include "runtime/formats/safetensors.h"

#include <stdio.h>
#include <string.h>

const char *const nt_dtype_names[] = {[NT_ELEMENT_F32] = "F32",
                                      [NT_ELEMENT_F64] = "F64",
                                      [NT_ELEMENT_U32] = "U32",
                                      [NT_ELEMENT_I64] = "I64",
                                      [NT_ELEMENT_I16] = "I16"};

const char *nt_safetensors_note(const nt_safetensors *contents, const char *prefix,
                                const char *name) {
    const size_t length = strlen(prefix);
    for (size_t i = 0; i < contents->note_count; ++i) {
        const char *key = contents->notes[i].key;
        if (strncmp(key, prefix, length) == 0 && strcmp(key + length, name) == 0)
            return contents->notes[i].text;
    }
    return NULL;
}

const nt_stored_tensor *nt_safetensors_find(const nt_safetensors *contents, const char *name) {
    for (size_t i = 0; i < contents->tensor_count; ++i) {
        if (strcmp(contents->tensors[i].name, name) == 0)
            return &contents->tensors[i];
    }
    return NULL;
}

const char *nt_stored_describe(const nt_stored_tensor *tensor, char (*buffer)[200]) {
    size_t at = (size_t)snprintf(*buffer, sizeof *buffer, "%s [", nt_dtype_names[tensor->element]);
    for (unsigned axis = 0; axis < tensor->rank; ++axis)
        at += (size_t)snprintf(*buffer + at, sizeof *buffer - at, "%s%zu", axis ? ", " : "",
                               tensor->shape[axis]);
    snprintf(*buffer + at, sizeof *buffer - at, "]");
    return *buffer;
}

bool nt_stored_alike(const nt_stored_tensor *a, const nt_stored_tensor *b) {
    return a->element == b->element && a->rank == b->rank &&
           memcmp(a->shape, b->shape, a->rank * sizeof *a->shape) == 0;
}

nt_stored_tensor nt_stored_like(const nt_tensor *tensor) {
    nt_stored_tensor stored = {.name = tensor->name,
                               .element = tensor->element,
                               .rank = tensor->rank,
                               .bytes = tensor->bytes};
    memcpy(stored.shape, tensor->shape, sizeof tensor->shape);
    return stored;
}
