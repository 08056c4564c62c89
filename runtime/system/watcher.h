/* Tells when files have been saved, however an editor goes about it. */
#ifndef NT_RUNTIME_SYSTEM_WATCHER_H
#define NT_RUNTIME_SYSTEM_WATCHER_H

#include "kernels/support/failure.h"

typedef struct nt_watcher nt_watcher;

nt_watcher *nt_watcher_open(nt_failure *failure);

/* Accepts NULL. */
void nt_watcher_close(nt_watcher *watcher);

/* Makes these the files to watch; those that it has already lose nothing. The first one must be
 * there for a save to be whole. A new one counts as being saved if it is open for writing, or may
 * have changed since the last reading began. */
bool nt_watcher_follow(nt_watcher *watcher, const char *const *paths, size_t count,
                       nt_failure *failure);

/* Call it just before the files are read. */
void nt_watcher_note_reading(nt_watcher *watcher);

/* Counts as a save. */
void nt_watcher_touch(nt_watcher *watcher);

/* Call it often; it never waits. It is true once for each save, when all files are closed and have
 * been quiet for a moment. */
bool nt_watcher_poll(nt_watcher *watcher);

/* Whether another save has begun since that, so that what was read may be half of it. */
bool nt_watcher_disturbed(nt_watcher *watcher);

#endif
