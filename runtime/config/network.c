/* Decides whether a connectome must be loaded again, and counts its holders. */
#include "runtime/config/network.h"

#include <stdlib.h>
#include <string.h>

#include "kernels/support/random.h"
#include "runtime/config/entries.h"

static bool digest_keys(const nt_connectome_config *config, uint32_t seed, uint64_t *digest) {
    const nt_generate_config *generate = config->generate.data;
    nt_entries entries = {0};
    nt_entries_add_record(&entries, "", &nt_connectome_keys, config);
    const bool listed = !entries.exhausted;
    *digest = nt_entries_structure(&entries) + (generate && !generate->seed.given ? seed : 0);
    nt_entries_release(&entries);
    return listed;
}

/* A file that is missing is left for the loader to report. */
static uint64_t stamp_files(const nt_connectome_config *config, nt_search_path search) {
    const nt_value *names[] = {&config->edges, &config->neurons};
    nt_found_file *found = NULL;
    nt_pool pool = {0};
    nt_failure ignored;
    uint64_t stamp = 0;
    search.found = &found;
    for (size_t i = 0; i < NT_COUNT(names); ++i) {
        const char *path =
            names[i]->given ? nt_file_find(&search, names[i]->text, NULL, &pool, &ignored) : NULL;
        stamp = nt_mix(stamp + (path ? nt_file_stamp(path) : 0));
    }
    nt_pool_release(&pool);
    return stamp;
}

/* Their names came from the model file, which the network may outlive. */
static bool own_group_names(nt_network *network) {
    bool owned = true;
    for (size_t i = 0; owned && i < network->connectome.group_count; ++i) {
        const char **name = &network->connectome.groups[i].name;
        *name = nt_pool_text(&network->pool, *name, strlen(*name));
        owned = *name;
    }
    return owned;
}

nt_network *nt_network_get(nt_network *earlier, bool trusts_files, const nt_value *source,
                           nt_loader loader) {
    nt_network *network = nt_allocate(1, sizeof *network);
    if (!network || !digest_keys(source->data, loader.seed, &network->keys)) {
        free(network);
        (void)nt_fail_memory(loader.failure);
        return NULL;
    }
    network->holders = 1;
    network->stamp = stamp_files(source->data, loader.search);
    if (earlier && earlier->keys == network->keys &&
        (trusts_files || earlier->stamp == network->stamp)) {
        free(network);
        ++earlier->holders;
        return earlier;
    }
    loader.pool = &network->pool;
    loader.search.found = &network->files;
    if (nt_connectome_load(&network->connectome, source, &loader) &&
        (own_group_names(network) || nt_fail_memory(loader.failure)))
        return network;
    nt_network_drop(network);
    return NULL;
}

void nt_network_drop(nt_network *network) {
    if (!network || --network->holders)
        return;
    nt_connectome_release(&network->connectome);
    nt_pool_release(&network->pool);
    free(network);
}
