/* Messages of the stream, each after two bytes with its length. Every record must be readable. */
#include "tests/fuzz/fuzz.h"

#include "graphs/plan/plan.h"
#include "kernels/support/random.h"
#include "runtime/stream/decoder.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static volatile uint64_t seen;
    nt_decoder decoder = {0};
    for (size_t at = 0, length = 0; at + 2 < size; at += 2 + length) {
        length = nt_min_size(data[at] | (size_t)data[at + 1] << 8, size - at - 2);
        char *message = malloc(nt_max_size(length, 1));
        if (!message)
            abort();
        nt_decoder_take(&decoder, memcpy(message, data + at + 2, length), length);
        for (nt_record record; nt_decoder_next(&decoder, &record);) {
            const nt_element element =
                record.kind == NT_RECORD_SPIKES ? NT_ELEMENT_U32 : (nt_element)record.type;
            seen = nt_hash(nt_hash_text(seen, record.topic), record.data,
                           record.kind == NT_RECORD_JSON ? record.count
                                                         : nt_element_bytes(element, record.count));
        }
        free(message);
    }
    nt_decoder_release(&decoder);
    return 0;
}
