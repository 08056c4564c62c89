/* Decides whether a connectome must be loaded again, and counts its holders. */
#include "runtime/config/network.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/support/random.h"
#include "runtime/config/entries.h"

static bool digest_keys(const nt_connectome_config *config, const nt_loader *loader,
                        uint64_t *digest) {
    const nt_generate_config *generate = config->generate.data;
    nt_entries entries = {0};
    nt_entries_add_record(&entries, "", &nt_connectome_keys, config);
    const bool listed = !entries.exhausted;
    *digest =
        nt_entries_structure(&entries) + (generate && !generate->seed.given ? loader->seed : 0);
    for (size_t i = 0; i < loader->populations.count; ++i) {
        const nt_value *size = &loader->populations.items[i];
        *digest = nt_hash_text(*digest + (uint64_t)size->integer, size->name);
    }
    nt_entries_release(&entries);
    return listed;
}

/* A file that is missing is left for the loader to report. */
static uint64_t stamp_files(const nt_connectome_config *config, nt_search_path search) {
    nt_found_file *found = NULL;
    nt_pool pool = {0};
    nt_failure ignored;
    uint64_t stamp = 0;
    search.found = &found;
    for (size_t i = 0; i <= config->neurons.count; ++i) {
        const nt_value *name = i ? &config->neurons.items[i - 1] : &config->edges;
        const char *path =
            name->given ? nt_file_find(&search, name->text, NULL, &pool, &ignored) : NULL;
        stamp = nt_mix(stamp + (path ? nt_file_stamp(path) : 0));
    }
    nt_pool_release(&pool);
    return stamp;
}

static bool same_bytes(const void *a, const void *b, size_t count, size_t size) {
    return !count || memcmp(a, b, count * size) == 0;
}

/* For two that were loaded by the same keys. */
static bool same_content(const nt_connectome *a, const nt_connectome *b) {
    bool same =
        a->neurons == b->neurons && a->edges == b->edges &&
        same_bytes(a->ids.start, b->ids.start, (size_t)a->neurons + 1, sizeof(uint32_t)) &&
        same_bytes(a->ids.text, b->ids.text, a->ids.start[a->neurons], 1) &&
        same_bytes(a->row_start, b->row_start, (size_t)a->neurons + 1, sizeof(uint32_t)) &&
        same_bytes(a->targets, b->targets, a->edges, sizeof(uint32_t)) &&
        same_bytes(a->weights, b->weights, a->edges, sizeof(float)) &&
        !a->exact_weights == !b->exact_weights &&
        same_bytes(a->exact_weights, b->exact_weights, a->exact_weights ? a->edges : 0,
                   sizeof(double)) &&
        same_bytes(a->delays, b->delays, a->delays ? a->edges : 0, sizeof(float)) &&
        !a->positions == !b->positions &&
        same_bytes(a->positions, b->positions, a->positions ? a->neurons : 0, 2 * sizeof(float));
    for (size_t i = 0; same && i < a->group_count; ++i)
        same = a->groups[i].count == b->groups[i].count &&
               same_bytes(a->groups[i].members, b->groups[i].members, a->groups[i].count,
                          sizeof(uint32_t));
    return same;
}

/* A publisher may be reading the earlier network's annotations, so other ones need a new network.
 * Those that were never read will come from the files as they are by then. */
static bool same_annotations(const nt_network *earlier, const nt_network *network) {
    if (!earlier->annotated)
        return true;
    return !earlier->annotations_error && !network->annotations_error &&
           nt_annotations_equal(&earlier->annotations, &network->annotations,
                                network->connectome.neurons);
}

static nt_network *take_instead(nt_network *earlier, nt_network *network) {
    nt_network_drop(network);
    ++earlier->holders;
    return earlier;
}

nt_network *nt_network_get(nt_network *earlier, bool trusts_files, const nt_value *source,
                           nt_loader loader) {
    nt_network *network = nt_allocate(1, sizeof *network);
    if (!network || !digest_keys(source->data, &loader, &network->keys)) {
        free(network);
        (void)nt_fail_memory(loader.failure);
        return NULL;
    }
    network->holders = 1;
    network->stamp = stamp_files(source->data, loader.search);
    network->digest = network->keys ^ network->stamp;
    network->wiring = network->digest;
    const bool same_keys = earlier && earlier->keys == network->keys;
    if (same_keys && (trusts_files || earlier->stamp == network->stamp))
        return take_instead(earlier, network);
    loader.pool = &network->pool;
    loader.search.found = &network->files;
    if (!nt_connectome_load(&network->connectome, source, &loader)) {
        nt_network_drop(network);
        return NULL;
    }
    if (!same_keys || !same_content(&earlier->connectome, &network->connectome))
        return network;
    network->wiring = earlier->wiring;
    if (earlier->annotated && !nt_network_annotate(network)) {
        nt_network_drop(network);
        (void)nt_fail_memory(loader.failure);
        return NULL;
    }
    if (!same_annotations(earlier, network))
        return network;
    earlier->stamp = network->stamp;
    return take_instead(earlier, network);
}

static bool number_neurons(nt_connectome *connectome, uint32_t neurons) {
    connectome->neurons = neurons;
    connectome->row_start = nt_allocate((size_t)neurons + 1, sizeof *connectome->row_start);
    bool room = connectome->row_start && nt_names_reserve(&connectome->ids, neurons);
    for (uint32_t i = 0; room && i < neurons; ++i) {
        char id[16];
        const size_t length = (size_t)snprintf(id, sizeof id, "%u", i);
        room = nt_names_add(&connectome->ids, id, length) != NT_NO_NAME;
    }
    return room;
}

nt_network *nt_network_get_unwired(nt_network *earlier, uint32_t neurons, nt_failure *failure) {
    const uint64_t keys = nt_mix(neurons);
    if (earlier && earlier->keys == keys)
        return take_instead(earlier, NULL);
    nt_network *network = nt_allocate(1, sizeof *network);
    if (network)
        *network = (nt_network){.holders = 1, .keys = keys, .digest = keys, .wiring = keys};
    if (network && number_neurons(&network->connectome, neurons))
        return network;
    nt_network_drop(network);
    (void)nt_fail_memory(failure);
    return NULL;
}

bool nt_network_annotate(nt_network *network) {
    nt_failure failure = {0};
    if (network->annotated)
        return true;
    network->annotated = nt_annotations_read(&network->annotations, &network->connectome, &failure);
    if (network->annotated)
        return true;
    nt_annotations_release(&network->annotations);
    if (failure.kind != NT_FAILED_MEMORY)
        network->annotations_error = nt_pool_format(&network->pool, "%s", failure.message);
    network->annotated = network->annotations_error;
    return network->annotated;
}

void nt_network_drop(nt_network *network) {
    if (!network || --network->holders)
        return;
    nt_annotations_release(&network->annotations);
    nt_connectome_release(&network->connectome);
    nt_pool_release(&network->pool);
    free(network);
}
