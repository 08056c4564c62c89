/* Gives protobuf-c its memory from a pool. */
#include "runtime/onnx/file/messages.h"

#include <string.h>

#include "runtime/system/machine_memory.h"

#define BASE_BYTES ((size_t)256 << 20)
#define BYTES_PER_FILE_BYTE 64

nt_onnx_budget nt_onnx_budget_for(size_t file_bytes, nt_pool *pool) {
    return (nt_onnx_budget){pool, .left = nt_min_size(BASE_BYTES + BYTES_PER_FILE_BYTE * file_bytes,
                                                      nt_memory_limit())};
}

bool nt_onnx_budget_spend(nt_onnx_budget *budget, size_t count, size_t size) {
    size_t bytes = 0;
    budget->overdrawn |= __builtin_mul_overflow(count, size, &bytes) || bytes > budget->left;
    budget->left -= budget->overdrawn ? 0 : bytes;
    return !budget->overdrawn;
}

void *nt_onnx_budget_take(nt_onnx_budget *budget, size_t count, size_t size) {
    /* A block costs its alignment too. */
    if (!nt_onnx_budget_spend(budget, count, size) ||
        !nt_onnx_budget_spend(budget, 2, NT_CACHE_LINE))
        return NULL;
    void *block = nt_pool_take(budget->pool, count, size);
    budget->exhausted |= !block;
    return block;
}

static void *allocate(void *budget, size_t size) {
    return nt_onnx_budget_take(budget, size, 1);
}

static void leave_to_the_pool(void *budget, void *block) {
    (void)budget, (void)block;
}

void *nt_onnx_decode(const ProtobufCMessageDescriptor *type, const void *bytes, size_t size,
                     nt_onnx_budget *budget) {
    ProtobufCAllocator allocator = {allocate, leave_to_the_pool, budget};
    return protobuf_c_message_unpack(type, &allocator, size, bytes);
}

const char *nt_onnx_find_property(nt_onnx_property *const *properties, size_t count,
                                  const char *key) {
    for (size_t i = 0; i < count; ++i) {
        if (strcmp(nt_onnx_text(properties[i]->key), key) == 0)
            return nt_onnx_text(properties[i]->value);
    }
    return NULL;
}
