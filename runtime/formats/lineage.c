/* A list of digests, with one entry for each file that has it. */
#include "runtime/formats/lineage.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "kernels/support/memory.h"

struct nt_lineage {
    atomic_size_t holders;
    pthread_mutex_t lock; /* guards the rest */
    uint64_t *digests;
    size_t count;
    size_t capacity;
};

nt_lineage *nt_lineage_start(uint64_t digest) {
    nt_lineage *lineage = nt_allocate(1, sizeof *lineage);
    if (!lineage)
        return NULL;
    *lineage = (nt_lineage){.holders = 1, .lock = PTHREAD_MUTEX_INITIALIZER};
    nt_lineage_update(lineage, digest, NT_NO_DIGEST);
    return lineage;
}

nt_lineage *nt_lineage_hold(nt_lineage *lineage) {
    if (lineage)
        ++lineage->holders;
    return lineage;
}

void nt_lineage_drop(nt_lineage *lineage) {
    if (!lineage || --lineage->holders)
        return;
    pthread_mutex_destroy(&lineage->lock);
    free(lineage->digests);
    free(lineage);
}

/* The count, if it is not there. */
static size_t index_of(const nt_lineage *lineage, uint64_t digest) {
    size_t index = 0;
    while (index < lineage->count && lineage->digests[index] != digest)
        ++index;
    return index;
}

bool nt_lineage_has(nt_lineage *lineage, uint64_t digest) {
    if (!lineage)
        return false;
    pthread_mutex_lock(&lineage->lock);
    const bool has = index_of(lineage, digest) < lineage->count;
    pthread_mutex_unlock(&lineage->lock);
    return has;
}

void nt_lineage_update(nt_lineage *lineage, uint64_t written, uint64_t gone) {
    if (!lineage)
        return;
    pthread_mutex_lock(&lineage->lock);
    const size_t index = index_of(lineage, gone);
    if (index < lineage->count)
        lineage->digests[index] = lineage->digests[--lineage->count];
    if (written != NT_NO_DIGEST &&
        nt_reserve(&lineage->digests, &lineage->capacity, lineage->count + 1, sizeof written))
        lineage->digests[lineage->count++] = written;
    pthread_mutex_unlock(&lineage->lock);
}
