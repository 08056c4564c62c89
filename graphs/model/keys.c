/* Reads values that several kinds of record have. */
#include "graphs/model/keys.h"

bool nt_read_per_channel(const nt_value *list, uint32_t size, float *values, nt_failure *failure) {
    if (list->count != 1 && list->count != size)
        return nt_fail_model(failure, &list->place,
                             "this has %zu numbers; give one, or one for each of the %u channels",
                             list->count, size);
    for (size_t i = 0; values && i < size; ++i)
        values[i] = (float)list->items[list->count > 1 ? i : 0].number;
    return true;
}

const nt_value *nt_flagged_value(const nt_key_table *table, const void *record, unsigned flag) {
    for (const nt_key *key = table->keys; key < table->keys + table->count; ++key) {
        if (key->flags & flag)
            return (const nt_value *)((const char *)record + key->offset);
    }
    return NULL;
}
