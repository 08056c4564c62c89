/* Puts a chain together: its stages, the warps of each link, and a cluster's shared memory. */
#include <cstring>

#include "kernels/chain/cluster.cuh"
#include "kernels/chain/link.cuh"

namespace {

constexpr size_t bytes_of(uint32_t floats) {
    return sizeof(nt_cluster_head) + floats * sizeof(float);
}

/* Lays out the layer that follows `count` links, and returns the floats then in use. A vector is
 * never written twice, since one block may be a layer ahead of another. */
uint32_t lay_out(const nt_chain_arguments &a, uint32_t count, const nt_product_arguments &layer,
                 nt_shared_layer *shared) {
    uint32_t used = a.shared_floats;
    const auto take = [&](uint32_t floats) {
        const size_t first = bytes_of(used) / sizeof(float);
        used += (floats + 3) / 4 * 4;
        return uint16_t(first);
    };
    *shared = {};
    shared->lanes = uint8_t(nt_product_lanes(layer));
    shared->share =
        uint8_t((layer.columns + 4 * NT_CHAIN_CLUSTER - 1) / (4 * NT_CHAIN_CLUSTER) * 4);
    for (uint32_t i = 0; i < count; ++i) {
        const nt_product_arguments &other = a.links[i].arguments.product;
        if (!a.shared[i].share)
            continue;
        if (other.right == layer.right && other.columns == layer.columns &&
            other.depth == layer.depth)
            shared->weights = a.shared[i].weights;
        if (i + 1 == count && other.out == layer.left && other.columns >= layer.depth)
            shared->inputs = a.shared[i].outputs;
    }
    shared->stages = !shared->weights;
    shared->takes_inputs = !shared->inputs;
    if (shared->stages)
        shared->weights = take(shared->share * layer.depth);
    if (shared->takes_inputs)
        shared->inputs = take(layer.depth);
    shared->outputs = take(shared->share * NT_CHAIN_CLUSTER);
    return used;
}

/* Finds room in shared memory for the weights of the last link, if it has any. */
void stage_weights(nt_chain_arguments &a, nt_cluster_use use) {
    if (use == NT_CLUSTER_UNUSED)
        return;
    const uint32_t last = a.count - 1;
    nt_shared_layer shared;
    const uint32_t used = lay_out(a, last, a.links[last].arguments.product, &shared);
    if (bytes_of(used) > NT_CHAIN_SHARED_BYTES)
        return;
    a.shared[last] = shared;
    a.shared_floats = used;
    a.wide |= use == NT_CLUSTER_NEEDED;
}

bool is_shared(const nt_chain_arguments &a, uint32_t link) {
    return a.wide && a.shared[link].share;
}

/* All warps meet after a shared layer, so it has a stage to itself. */
void number_stages(nt_chain_arguments &a) {
    a.stages = 0;
    for (uint32_t i = 0; i < a.count; ++i) {
        a.stages += !i || !a.asked[i].order.beside || is_shared(a, i) || is_shared(a, i - 1);
        a.links[i].stage = uint8_t(a.stages - 1);
    }
    for (uint32_t i = 0; i < a.count; ++i) {
        const uint32_t waiter = i + 1 + a.asked[i].order.slack;
        a.links[i].due = uint8_t(nt_max_size(a.links[i].stage + 1U,
                                             waiter < a.count ? a.links[waiter].stage : a.stages));
    }
}

/* A shared layer's own threads only send its inputs to the blocks. */
void share_out_warps(nt_chain_arguments &a) {
    memset(a.links_of_warp, 0, sizeof a.links_of_warp);
    a.layer_runs = 0;
    uint32_t taken = 0;
    for (uint32_t i = 0; i < a.count; ++i) {
        nt_link &link = a.links[i];
        link.first_thread = uint16_t(taken % NT_CHAIN_THREADS);
        link.threads = a.asked[i].threads;
        if (is_shared(a, i)) {
            const bool first = a.shared[i].takes_inputs;
            link.threads = first ? uint16_t(nt_cluster_input_threads(link.arguments.product)) : 0;
            a.layer_runs |= uint16_t(uint32_t(first) << i);
        }
        for (const uint32_t end = taken + link.threads; taken < end; taken += NT_WARP)
            a.links_of_warp[taken % NT_CHAIN_THREADS / NT_WARP] |= uint16_t(1U << i);
    }
}

} // namespace

bool nt_chain_only_acts(const nt_chain_arguments *chain) {
    bool all = true;
    for (uint32_t i = 0; i < chain->count; ++i)
        all &= nt_link_acts(chain->links[i].kind);
    return all;
}

size_t nt_chain_shared_bytes(const nt_chain_arguments *chain) {
    return chain->wide ? bytes_of(chain->shared_floats) : 0;
}

bool nt_chain_takes(const nt_chain_arguments *chain, const nt_launch *link, const void *arguments) {
    if (chain->count == NT_CHAIN_LINKS)
        return false;
    if (link->cluster_use != NT_CLUSTER_NEEDED)
        return !chain->wide || nt_link_acts(link->link);
    nt_shared_layer shared;
    const auto &layer = *static_cast<const nt_product_arguments *>(arguments);
    return nt_chain_only_acts(chain) &&
           bytes_of(lay_out(*chain, chain->count, layer, &shared)) <= NT_CHAIN_SHARED_BYTES;
}

void nt_chain_add(nt_chain_arguments *chain, const nt_launch *link, const void *arguments,
                  size_t bytes, nt_link_order order) {
    const uint32_t last = chain->count++;
    chain->links[last].kind = uint8_t(link->link);
    memcpy(&chain->links[last].arguments, arguments, bytes);
    chain->asked[last] = {order, uint16_t(link->link_threads)};
    for (const nt_extent &warm : link->warm) {
        if (warm.bytes && warm.bytes <= NT_CHAIN_WARM_BYTES && chain->warm_count < NT_CHAIN_WARM)
            chain->warm[chain->warm_count++] = warm;
    }
    stage_weights(*chain, link->cluster_use);
    number_stages(*chain);
    share_out_warps(*chain);
}
