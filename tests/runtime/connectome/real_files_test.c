/* Published edge lists load as they are. */
#include "tests/support/networks.h"

#define WITH_TABLE                                                                                 \
    ", neurons: '" TEST_DATA "/data/celegans/neurons.csv', unlisted: drop, inhibitory: GABA"

static void check_counts(const char *name, const char *keys, uint32_t neurons, uint32_t edges,
                         double weight) {
    harness_need_data();
    nt_model_file *file = NULL;
    const nt_connectome *c =
        load_network(&file, text_of("edges: '" TEST_DATA "/data/celegans/%s'%s", name, keys));
    double total = 0;
    for (uint32_t edge = 0; edge < c->edges; ++edge)
        total += c->weights[edge];
    assert_int_equal(c->neurons, neurons);
    assert_int_equal(c->edges, edges);
    assert_true(total == weight);
    nt_model_file_drop(file);
}

/* The counts are those that Python's csv module gives. */
TEST(cook_2019_with_its_padding) {
    check_counts("herm_full_edgelist.csv", ", columns: {type: none}", 448, 6625, 39702);
    check_counts("herm_full_edgelist.csv", "", 448, 6631, 39711);
    check_counts("herm_full_edgelist.csv", WITH_TABLE, 302, 5089, 28294);
}

TEST(white_1986_with_its_tabs) {
    check_counts("aconnectome_white_1986_whole.csv", ", columns: {type: none}", 309, 2818, 8914);
    check_counts("aconnectome_white_1986_whole.csv", "", 309, 3277, 9871);
    check_counts("aconnectome_white_1986_whole.csv", WITH_TABLE, 302, 3145, 8115);
}

TEST_MAIN(cmocka_unit_test(cook_2019_with_its_padding), cmocka_unit_test(white_1986_with_its_tabs))
