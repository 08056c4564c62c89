/* A lineage is the set of files that one course of training has loaded or written, each known by
 * the digest of its contents. Saving goes on from those, so it may replace them, and no other.
 *
 * An engine shares its lineage with its snapshots. Any thread can make these calls, and NULL is a
 * lineage that stays empty. */
#ifndef NT_RUNTIME_FORMATS_LINEAGE_H
#define NT_RUNTIME_FORMATS_LINEAGE_H

#include "kernels/support/portable.h"

/* The digest of a file that has none, which no lineage includes. */
#define NT_NO_DIGEST 0

typedef struct nt_lineage nt_lineage;

/* Returns it held once, or NULL when out of memory. */
nt_lineage *nt_lineage_start(uint64_t digest);
nt_lineage *nt_lineage_hold(nt_lineage *lineage);
void nt_lineage_drop(nt_lineage *lineage);

bool nt_lineage_has(nt_lineage *lineage, uint64_t digest);

/* Notes a file that was written, and one that has gone to make room. Short of memory, the first is
 * left out, so that the next save keeps it. */
void nt_lineage_update(nt_lineage *lineage, uint64_t written, uint64_t gone);

#endif
