/* A loaded connectome, shared by the versions of a model that ask for the same one. */
#ifndef NT_RUNTIME_CONFIG_NETWORK_H
#define NT_RUNTIME_CONFIG_NETWORK_H

#include "runtime/connectome/annotations.h"
#include "runtime/connectome/source.h"

typedef struct nt_network {
    nt_connectome connectome;
    unsigned holders;
    uint64_t keys;   /* a digest of the keys that it was loaded by */
    uint64_t stamp;  /* and of its files, as they were just before */
    uint64_t digest; /* of both, as they were at first */
    uint64_t wiring; /* the `digest` of the first network that differs in annotations at most */
    nt_found_file *files;
    bool annotated; /* the next two are set; see nt_network_annotate */
    nt_annotations annotations;
    const char *annotations_error; /* why there are none, or NULL */
    nt_pool pool;
} nt_network;

/* Returns `earlier`, held once more, if loading `source` would give the same; with `trusts_files`
 * it does not look at them for that. Otherwise it loads a new one, or returns NULL. `earlier` may
 * be NULL. The loader's `pool` and list of found files are not used. */
nt_network *nt_network_get(nt_network *earlier, bool trusts_files, const nt_value *source,
                           nt_loader loader);

/* The same for so many neurons with no edges, whose ids count from 0. */
nt_network *nt_network_get_unwired(nt_network *earlier, uint32_t neurons, nt_failure *failure);

/* Reads the columns of its neuron tables, unless it has. They are only for show, so this is false
 * only when out of memory. */
bool nt_network_annotate(nt_network *network);

/* Accepts NULL. */
void nt_network_drop(nt_network *network);

#endif
