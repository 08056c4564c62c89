/* Finds a plugin's table: among the host's own, or in a shared object on the search path. */
#ifndef NT_RUNTIME_PLUGINS_LIBRARY_H
#define NT_RUNTIME_PLUGINS_LIBRARY_H

#include <neurotick/neurotick.h>
#include <neurotick/plugin.h>

#include "kernels/support/failure.h"
#include "kernels/support/memory.h"

/* Starts zeroed. Release its pool. */
typedef struct nt_plugin_finder {
    nt_plugin_class *own; /* each as long as today's */
    size_t own_count;
    const char *folders; /* absolute, with ':' between them */
    nt_pool pool;
} nt_plugin_finder;

bool nt_plugin_finder_open(nt_plugin_finder *finder, const nt_options *options,
                           nt_failure *failure);

typedef struct nt_plugin_library {
    nt_plugin_class table; /* what an older one lacks is NULL */
    void *handle;          /* NULL for one of the host's */
} nt_plugin_library;

/* A `use` with a slash in it is a path, from the folder of `model_path`. Needs closing whatever it
 * returns. */
bool nt_plugin_library_open(nt_plugin_library *library, const nt_plugin_finder *finder,
                            const char *use, const char *model_path, const nt_place *place,
                            nt_failure *failure);
void nt_plugin_library_close(nt_plugin_library *library);

#endif
