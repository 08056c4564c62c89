/* How a chain's links get their stages and warps. That is the host's work, so it needs no GPU. */
#include "kernels/chain/chain.h"
#include "kernels/support/random.h"
#include "tests/support/harness.h"

#define WARPS (NT_CHAIN_THREADS / 32)

static void add(nt_chain_arguments *chain, unsigned threads, nt_link_order order) {
    const nt_launch link = {.link = NT_LINK_copy, .link_threads = threads};
    const nt_copy_arguments copy = {0};
    assert_true(nt_chain_takes(chain, &link, &copy));
    nt_chain_add(chain, &link, &copy, sizeof copy, order);
}

static void add_layer(nt_chain_arguments *chain, const float *x, float *y, const float *weights) {
    const nt_launch link = {
        .link = NT_LINK_product, .cluster_use = NT_CLUSTER_NEEDED, .link_threads = 1024};
    nt_product_arguments layer = {
        .rows = 1, .columns = 251, .depth = 251, .left = x, .right = weights};
    layer.out = y;
    assert_true(nt_chain_takes(chain, &link, &layer));
    nt_chain_add(chain, &link, &layer, sizeof layer, (nt_link_order){.beside = true});
}

TEST(a_link_in_the_background_is_due_when_its_slack_ends) {
    static const nt_link_order orders[] = {{false, 0}, {true, 2},  {false, 0},
                                           {false, 0}, {false, 9}, {false, 0}};
    static const uint8_t stages[] = {0, 0, 1, 2, 3, 4};
    static const uint8_t dues[] = {1, 3, 2, 3, 5, 5};
    nt_chain_arguments chain = {0};
    for (size_t i = 0; i < NT_COUNT(orders); ++i)
        add(&chain, 32, orders[i]);
    for (size_t i = 0; i < NT_COUNT(orders); ++i) {
        assert_int_equal(chain.links[i].stage, stages[i]);
        assert_int_equal(chain.links[i].due, dues[i]);
    }
}

TEST(a_warp_runs_just_the_links_whose_teams_it_is_in) {
    for (uint64_t seed = 1; seed <= 100; ++seed) {
        uint64_t random = seed;
        nt_chain_arguments chain = {0};
        while (chain.count < NT_CHAIN_LINKS)
            add(&chain, 32 * (1 + (unsigned)(nt_random_next(&random) % WARPS)),
                (nt_link_order){.beside = nt_random_next(&random) % 2});
        assert_false(nt_chain_takes(&chain, &(nt_launch){.link = NT_LINK_copy}, NULL));
        for (unsigned n = 0; n < WARPS * NT_CHAIN_LINKS; ++n) {
            const nt_link *link = &chain.links[n / WARPS];
            const unsigned thread = (32 * (n % WARPS) - link->first_thread) % NT_CHAIN_THREADS;
            assert_int_equal(chain.links_of_warp[n % WARPS] >> n / WARPS & 1,
                             thread < link->threads);
        }
    }
}

TEST(a_clusters_layers_have_a_stage_each_and_memory_that_bulk_copies_can_fill) {
    static float values[5];
    nt_chain_arguments chain = {0};
    add(&chain, 32, (nt_link_order){0});
    add_layer(&chain, &values[0], &values[1], &values[3]);
    add_layer(&chain, &values[1], &values[2], &values[4]);
    add(&chain, 32, (nt_link_order){.beside = true});
    assert_int_equal(chain.stages, 4);
    assert_int_equal(chain.layer_runs, 1 << 1);
    assert_int_equal(chain.shared[2].inputs, chain.shared[1].outputs);
    for (const nt_shared_layer *layer = chain.shared + 1; layer < chain.shared + 3; ++layer)
        assert_int_equal((layer->weights | layer->inputs | layer->outputs) % 4, 0);
}

TEST_MAIN(
    cmocka_unit_test(a_link_in_the_background_is_due_when_its_slack_ends),
    cmocka_unit_test(a_warp_runs_just_the_links_whose_teams_it_is_in),
    cmocka_unit_test(a_clusters_layers_have_a_stage_each_and_memory_that_bulk_copies_can_fill))
