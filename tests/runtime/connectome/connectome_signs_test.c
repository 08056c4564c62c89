/* The signs that edges get from transmitters, and what is said of them. */
#include "kernels/support/random.h"
#include "tests/support/networks.h"

#define EDGES "edges: e.csv"
#define BOTH "edges: e.csv, neurons: n.csv"
#define PICK(array) ((array)[nt_random_next(&random) % NT_COUNT(array)])

static const char *const exciting[] = {"ACH",
                                       "acetylcholine",
                                       "ACh",
                                       "Cholinergic",
                                       "DA",
                                       "5-HT",
                                       "Octapamine",
                                       "Serotonin_Acetylcholine",
                                       "\"acetylcholine; gaba-negative, sNPF\"",
                                       "nitric_oxide",
                                       "excitatory"};
static const char *const inhibiting[] = {"GABA",
                                         "gaba",
                                         "GLUT",
                                         "Glutamate",
                                         "glu",
                                         "HIST",
                                         "histamine",
                                         "glycine",
                                         "Serotonin_Glutamate",
                                         "Glutamate|Serotonin",
                                         "\"['dopamine', 'gaba']\"",
                                         "GABA and NPF",
                                         "Inhibitory"};
static const char *const silent[] = {"", "unclear", "unknown", "NaN", "N/A", "-", "gaba-negative"};
static const char *const columns[] = {
    "nt_type",      "Predicted NT type", "Verified NT type",    "consensusNt",
    "consensus_nt", "predictedNt",       "celltypePredictedNt", "top_nt",
    "known_nt",     "Neurotransmitter",  "transmitters"};

/* Each edge names its transmitter or leaves that to its source, and half the files have signs. */
TEST(random_spellings_in_either_table_give_the_signed_network) {
    enum {
        NEURONS = 9
    };
    uint64_t random = 3;
    for (int round = 0; round < 60; ++round) {
        const char *neurons = text_of("Root ID,%s\n", PICK(columns));
        const char *edges =
            text_of("pre,post,syn_count,%s%s\n", PICK(columns), round % 3 ? "" : "_pre");
        const char *expected = "";
        for (int source = 0; source < NEURONS; ++source) {
            const bool inhibits = nt_random_next(&random) % 2;
            neurons =
                text_of("%s%d,%s\n", neurons, source, inhibits ? PICK(inhibiting) : PICK(exciting));
            for (int target = source % 3; target < NEURONS; target += 3) {
                const bool own = nt_random_next(&random) % 2;
                const bool negative = own ? nt_random_next(&random) % 2 : inhibits;
                const char *named = negative ? PICK(inhibiting) : PICK(exciting);
                const int weight = negative ? -1 - target : 1 + target;
                edges = text_of("%s%d,%d,%d,%s\n", edges, source, target,
                                round % 2 ? weight : abs(weight), own ? named : PICK(silent));
                expected = text_of("%s%d>%d:%d ", expected, source, target, weight);
            }
        }
        write_file("n.csv", neurons);
        write_file("e.csv", edges);
        assert_string_equal(edges_of(BOTH), expected);
        assert_string_equal(warnings_of(BOTH), "");
    }
}

TEST(what_was_measured_comes_before_what_was_predicted) {
    write_file("e.csv", "pre,post\na,a\nb,a\nc,a\n");
    write_file("n.csv", "id,top_nt\na,gaba\nb,gaba\nc,acetylcholine\n");
    write_file("k.csv", "id,known_nt\nc,histamine\nb,sNPF\na,acetylcholine\n");
    assert_string_equal(edges_of(EDGES ", neurons: [n.csv, k.csv]"), "a>a:1 b>a:-1 c>a:-1 ");
    assert_string_equal(edges_of(EDGES ", neurons: [k.csv, n.csv]"), "a>a:1 b>a:-1 c>a:-1 ");
    assert_string_equal(
        edges_of(EDGES ", neurons: [k.csv, n.csv], columns: {transmitter: [top_nt, known_nt]}"),
        "a>a:-1 b>a:-1 c>a:1 ");
    assert_string_equal(edges_of(BOTH ", columns: {transmitter: none}"), "a>a:1 b>a:1 c>a:1 ");
    assert_refused(network_model(BOTH ", columns: {transmitter: top}"), NULL, NT_ERROR_MODEL,
                   "e.csv has no column 'top'");
}

TEST(a_column_of_signs_or_types_gives_them_too) {
    static const char *const tables[] = {
        "pre,post,weight,sign\na,b,2,-1\nb,a,3,1.0\n", "pre,post,weight,Sign\na,b,2,-\nb,a,3,+\n",
        "pre,post,weight,type\na,b,2,inhibitory\nb,a,3,excitatory\n"};
    for (size_t i = 0; i < NT_COUNT(tables); ++i) {
        write_file("e.csv", tables[i]);
        assert_string_equal(edges_of(EDGES), "a>b:-2 b>a:3 ");
        assert_string_equal(warnings_of(EDGES), "");
    }
}

TEST(the_inhibitory_list_matches_in_any_spelling) {
    write_file("e.csv", "pre,post,nt\na,a,gaba\nb,a,Glutamate\nc,a,DA\nd,a,sNPF\n");
    const char *keys = EDGES ", inhibitory: [GABAergic, dopamine, snpf, HIST]";
    assert_string_equal(edges_of(keys), "a>a:-1 b>a:1 c>a:-1 d>a:-1 ");
    assert_string_equal(warnings_of(keys), "");
    assert_contains(report_of(keys), "HIST             is listed under 'inhibitory', and no edge");
    assert_contains(warnings_of(EDGES ", inhibitory: [GABA, Glutamat]"),
                    "lists 'Glutamat', which no edge has (did you mean 'Glutamate'?)");
    assert_contains(warnings_of(EDGES ", inhibitory: glycine"), "lists 'glycine'");
}

TEST(weights_and_transmitters_that_clash_are_named_and_can_be_settled) {
    write_file("e.csv", "pre,post,weight,nt\na,a,-1,GABA\nb,a,2,GABA\nc,a,-3,ACH\n");
    assert_string_equal(edges_of(EDGES), "a>a:-1 b>a:2 c>a:-3 ");
    assert_contains(warnings_of(EDGES), "although their transmitter inhibits: 1 of GABA");
    assert_string_equal(edges_of(EDGES ", signs: transmitters"), "a>a:-1 b>a:-2 c>a:3 ");
    assert_string_equal(warnings_of(EDGES ", signs: weights"), "");

    write_file("e.csv", "pre,post,weight,nt\nb,a,2,GABA\nc,a,-3,ACH\n");
    assert_string_equal(edges_of(EDGES), "b>a:-2 c>a:-3 ");
    assert_contains(warnings_of(EDGES), "negative already, and stay so: 1 of ACH");
    assert_string_equal(edges_of(EDGES ", signs: weights"), "b>a:2 c>a:-3 ");

    write_file("e.csv", "pre,post,weight\na,b,-1\nb,a,2\n");
    write_file("n.csv", "id,nt\na,GABA\nb,glutamate\n");
    assert_string_equal(edges_of(BOTH), "a>b:-1 b>a:2 ");
    assert_string_equal(warnings_of(BOTH), "");
}

TEST(doubtful_transmitters_are_counted_and_named) {
    write_file("e.csv", "pre,post,weight,nt\na,a,1,\nb,a,2,\nc,a,3,unclear\nd,a,4,GBAA\n"
                        "e,a,5,gaba+ACh\nf,a,6,ACh/GABA\ng,a,7,GLUT\ng,b,8,glutamate\n");
    assert_string_equal(edges_of(EDGES), "a>a:1 b>a:2 c>a:3 d>a:4 e>a:-5 f>a:6 g>a:-7 g>b:-8 ");
    assert_contains(warnings_of(EDGES), "4 of 8 edges (50.0 %) have no known transmitter, and are "
                                        "taken as excitatory: 2 (blank), 1 unclear, 1 GBAA");
    assert_contains(warnings_of(EDGES),
                    "'gaba+ACh' (1 edges, inhibitory), 'ACh/GABA' (1 edges, excitatory)");
    assert_contains(report_of(EDGES),
                    "2 edges, weight           15, inhibitory (-), read as glutamate");
    assert_contains(report_of(EDGES), "3 of 8 edges (37.5 %), with 55.6 % of the weight");
}

TEST(inhibition_that_is_missing_is_noticed) {
    write_file("e.csv", "pre,post,weight,released\na,b,1,dopamine\nb,a,1,GABA\n");
    assert_contains(warnings_of(EDGES), "`columns: {transmitter: released}`");
    assert_refused(network_model(EDGES ", inhibitory: GABA"), NULL, NT_ERROR_DATA,
                   "`columns: {transmitter: released}`");
    assert_string_equal(edges_of(EDGES ", columns: {transmitter: released}"), "a>b:1 b>a:-1 ");
    write_file("e.csv", "bodyId_pre,bodyId_post,weight\n1,2,1\n");
    assert_contains(warnings_of(EDGES), "no edge inhibits, since no file has transmitters");
    assert_string_equal(warnings_of(EDGES ", signs: weights"), "");
}

TEST(a_worm_under_the_flys_defaults_is_noticed) {
    write_file("e.csv", "pre,post,nt\nAVAL,AVAR,Glutamate\nRIS,AVAL,GABA\n");
    assert_contains(warnings_of(EDGES), "`inhibitory: [GABA]`");
    assert_string_equal(warnings_of(EDGES ", inhibitory: [GABA]"), "");
}

TEST_MAIN(cmocka_unit_test(random_spellings_in_either_table_give_the_signed_network),
          cmocka_unit_test(what_was_measured_comes_before_what_was_predicted),
          cmocka_unit_test(a_column_of_signs_or_types_gives_them_too),
          cmocka_unit_test(the_inhibitory_list_matches_in_any_spelling),
          cmocka_unit_test(weights_and_transmitters_that_clash_are_named_and_can_be_settled),
          cmocka_unit_test(doubtful_transmitters_are_counted_and_named),
          cmocka_unit_test(inhibition_that_is_missing_is_noticed),
          cmocka_unit_test(a_worm_under_the_flys_defaults_is_noticed))
