/* Inboxes: the newest parcel from one thread to the ticking one, with no wait on either side. */
#ifndef NT_RUNTIME_PLUGINS_INBOX_H
#define NT_RUNTIME_PLUGINS_INBOX_H

#include <neurotick/plugin.h>

#include "runtime/stats/named_list.h"

/* An inbox is a member of its engine's roster of them. NULL when out of memory. */
nt_inbox *nt_inbox_find(nt_named_list *inboxes, const char *name);

/* For the ticking thread. It holds until the next call with another `turn`. NULL if none has come.
 */
const nt_plugin_parcel *nt_inbox_latest(nt_inbox *inbox, uint64_t turn);

#endif
