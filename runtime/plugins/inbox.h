/* Inboxes: the newest parcel from one thread to the ticking one, with no wait on either side. */
#ifndef NT_RUNTIME_PLUGINS_INBOX_H
#define NT_RUNTIME_PLUGINS_INBOX_H

#include <neurotick/neurotick.h>
#include <neurotick/plugin.h>

#include "kernels/support/failure.h"
#include "runtime/stats/named_list.h"

/* The inbox of that name, which is added if it is new. NULL when out of memory. */
nt_inbox *nt_inbox_find(nt_named_list *inboxes, const char *name);

/* The same for a sender, whose parcels have up to `capacity` bytes. NULL with a failure. */
nt_inbox *nt_inbox_reserve(nt_named_list *inboxes, const char *name, size_t capacity,
                           nt_failure *failure);

/* For the ticking thread. The parcel holds until the next call with another `turn`. NULL if none
 * has come. */
const nt_plugin_parcel *nt_inbox_latest(nt_inbox *inbox, uint64_t turn);

#endif
