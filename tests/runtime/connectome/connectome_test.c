/* Edge lists, neuron tables, groups and generated networks. */
#include <unistd.h>
#include <zlib.h>

#include "kernels/support/random.h"
#include "tests/support/networks.h"

static const char *edges_in(const char *table) {
    write_file("e.csv", table);
    return edges_of("edges: e.csv");
}

TEST(each_source_s_format_gives_the_same_network) {
    static const char *const tables[] = {
        "pre,post,weight\n9,10,5\n10,9,-2.5\n",
        "pre_root_id,post_root_id,neuropil,syn_count,nt_type\r\n10,9,AL,2.5,GABA\r\n9,10,AL,2,"
        "ACH\r\n9,10,MB,3,ACH\r\n",
        "bodyId_pre,bodyId_post,roi,weight\n9,10,\"a'L(R), b\",5\n10,9,\"two\nlines "
        "\"\"here\"\"\",-2.5",
        "Source,Target,Weight,Type\n9 , 10      ,5,chemical\n10 , 9 ,-2.5,5\" gap\n",
        "pre\tpost\ttype\tsynapses\n9\t10\t\t5\n10\t9\tchemical\t-25e-1\n",
        "\xef\xbb\xbf\n\"WEIGHT\";\"Post\";\"PRE\"\n\n5;10;9;\n;;\n\"-2.5\" ; \"9\";10\n\n",
    };
    for (size_t i = 0; i < NT_COUNT(tables); ++i)
        assert_string_equal(edges_in(tables[i]), "9>10:5 10>9:-2.5 ");
}

TEST(ids_are_text_in_numeric_or_else_byte_order) {
    assert_string_equal(edges_in("pre,post,weight\n720575940596125869,-3,1\n720575940596125868,-3,"
                                 "2\n-20,007,3\n-3,7,4\n"),
                        "-20>007:3 -3>7:4 720575940596125868>-3:2 720575940596125869>-3:1 ");
    assert_string_equal(edges_in("pre,post,weight\n9,a,1\n10,a,2\na,9,3\nB,9,4\n"),
                        "10>a:2 9>a:1 B>9:4 a>9:3 ");
}

TEST(the_model_can_name_columns_and_transmitters) {
    write_file("e.csv", "a,b,n,nt,weight\nx,y,1,GLUT,9\ny,x,2,his,9\n");
    assert_string_equal(edges_of("edges: e.csv, columns: {pre: b, post: a, weight: n, transmitter: "
                                 "nt}, inhibitory: [HIS]"),
                        "x>y:-2 y>x:1 ");
    write_file("e.csv", "pre,post,weight,nt_type\nx,y,1,GABA\n");
    assert_string_equal(edges_of("edges: e.csv, inhibitory: []"), "x>y:1 ");
}

static void write_gzip(const char *path, unsigned rows) {
    gzFile file = gzopen(path, "wb");
    gzputs(file, "pre,post,weight,note\n");
    for (unsigned i = 0; i < rows; ++i)
        gzprintf(file, "1,2,1,\"row\n%u\"\n", i);
    gzclose(file);
}

static void count_progress(void *user, const char *file, double fraction) {
    double *last = user;
    assert_string_equal(file, "e.csv.gz");
    assert_true(fraction >= *last && fraction <= 1);
    *last = fraction;
}

TEST(gzip_streams_across_buffers_and_damage_is_noticed) {
    write_gzip("e.csv.gz", 100000);
    assert_string_equal(edges_of("edges: e.csv.gz"), "1>2:100000 ");
    double progress = 0;
    nt_close(open_text(
        network_model("edges: e.csv.gz"),
        &(nt_options){.size = sizeof(nt_options), .progress = count_progress, .user = &progress}));
    assert_true(progress == 1);

    FILE *file = open_file("e.csv.gz", "r+");
    fseek(file, -6, SEEK_END);
    fputs("xx", file);
    fclose(file);
    assert_refused(network_model("edges: e.csv.gz"), NULL, NT_ERROR_DATA,
                   "e.csv.gz: the gzip file is damaged");
    assert_int_equal(truncate("e.csv.gz", 100000), 0);
    assert_refused(network_model("edges: e.csv.gz"), NULL, NT_ERROR_DATA,
                   "the file is cut short here");
}

TEST(a_bad_table_is_refused_with_its_place) {
    static const char *const cases[][2] = {
        {"", "e.csv: is empty"},
        {"giver,taker,weight\n", "e.csv:1:1: there is no 'pre' column"},
        {"pre,post,weight,weight\n", "e.csv:1:1: columns 3 and 4 are both named 'weight'"},
        {"pre,post,weight\na,b,1\n\na,zz,1\n", "e.csv:4:3: neuron 'zz' is not in n.csv"},
        {"pre,post,weight\na,b,many\n", "e.csv:2:5: 'many' in column 'weight' is not a number"},
        {"pre,post,weight\na,b,nan\n", "e.csv:2:5: the weight 'nan'"},
        {"pre,post,weight\na,b,3e38\na,b,3e38\n",
         "the weights from 'a' to 'b' add up to more than"},
        {"pre,post,weight\na,b\n", "e.csv:2:1: this row has 2 fields, and the header has 3"},
        {"pre,post,weight\na,b,1,5\n", "e.csv:2:1: this row has 4 fields"},
        {"pre,post,weight\n,b,1\n", "e.csv:2:1: the id in column 'pre' is empty"},
        {"pre,post,weight\n7.20576E+17,b,1\n",
         "e.csv:2:1: id '7.20576E+17' has lost its digits, as happens in a spreadsheet"},
        {"pre,post,weight\na,b,1\n\"a,b,1\na,b,1\n",
         "e.csv:3: a quote that opens in this row is never closed"},
        {"pre,post,weight\n\"a\"b,b,1\n", "e.csv:2: text follows a closing quote"},
        {"pre,post,weight\ra,b,1\n", "e.csv:1: some of its lines end in a bare CR"},
    };
    write_file("n.csv", "name\na\nb\n");
    const char *model = network_model("edges: e.csv, neurons: n.csv");
    for (size_t i = 0; i < NT_COUNT(cases); ++i) {
        write_file("e.csv", cases[i][0]);
        assert_refused(model, NULL, NT_ERROR_DATA, cases[i][1]);
    }
    write_file("n.csv", "name\na\na\n");
    assert_refused(model, NULL, NT_ERROR_DATA, "n.csv:3:1: neuron 'a' is listed twice");
    assert_refused(network_model("edges: none.csv"), NULL, NT_ERROR_DATA,
                   "model.yaml:4:25: cannot find 'none.csv'");
    assert_refused(network_model("edges: /tmp"), NULL, NT_ERROR_DATA,
                   "/tmp: cannot be read: Is a directory");
}

static const char *with_groups(const char *groups) {
    write_file("n.csv", "root_id,Class,side\n30,KCab,left\n4,KCg,right\n100,MBON,left\n7,,left\n");
    write_file("e.csv", "pre,post,weight\n");
    return text_of("edges: e.csv, neurons: n.csv, groups: {%s}", groups);
}

TEST(groups_match_unite_and_list) {
    static const char *const cases[][2] = {
        {"g: {class: MBON}", "100 "},
        {"g: {class: [MBON, KCg, absent]}", "4 100 "},
        {"g: {class: {prefix: KC}}", "4 30 "},
        {"g: {class: {prefix: [KC, M]}, side: left}", "30 100 "},
        {"g: {class: ''}", "7 "},
        {"g: {id: {prefix: '1'}}", "100 "},
        {"g: {ids: [100, 4, 100]}", "100 4 100 "},
        {"g: {union: [h, i]}, h: [100, 7], i: {union: j}, j: {side: left}", "7 30 100 "},
    };
    for (size_t i = 0; i < NT_COUNT(cases); ++i) {
        nt_engine *engine = open_text(network_model(with_groups(cases[i][0])), NULL);
        const nt_group_info *group = nt_group(engine, "net", "g");
        const char *ids = "";
        for (size_t k = 0; k < group->count; ++k)
            ids = text_of("%s%s ", ids, nt_neuron_id(engine, NULL, group->neurons[k]));
        assert_string_equal(ids, cases[i][1]);
        nt_close(engine);
    }
}

TEST(a_bad_group_is_refused) {
    static const char *const cases[][2] = {
        {"g: {class: MBNO}", "model.yaml:4:68: no neuron has class 'MBNO' (did you mean 'MBON'?), "
                             "so group 'g' is empty"},
        {"g: {class: MBON, side: right}", "group 'g' is empty: no neuron matches"},
        {"g: {clas: MBON}", "n.csv has no column 'clas' (did you mean 'Class'?)"},
        {"g: [4, 5]", "no neuron has id '5'"},
        {"g: []", "group 'g' is empty"},
        {"g: {union: [h]}, h: {union: g}", "is part of its own union"},
        {"g: {union: [lefty]}, left: {side: left}", "unknown group 'lefty' (did you mean 'left'?)"},
        {"g: {ids: [4], side: left}", "group 'g' must be one of"},
        {"g: {class: {suffix: b}}", "expected a value, a list of values, {prefix: TEXT} or"},
    };
    for (size_t i = 0; i < NT_COUNT(cases); ++i)
        assert_refused(network_model(with_groups(cases[i][0])), NULL, NT_ERROR_MODEL, cases[i][1]);
}

static const char *members_of(const char *keys, const char *name) {
    nt_model_file *file = NULL;
    const nt_connectome *c = load_network(&file, keys);
    const nt_neuron_group *group = nt_connectome_group(c, name, 0, NULL, &(nt_failure){0});
    const char *ids = "";
    for (uint32_t k = 0; k < group->count; ++k)
        ids = text_of("%s%s ", ids, nt_names_text(&c->ids, group->members[k]));
    nt_model_file_drop(file);
    return ids;
}

TEST(a_number_matches_in_every_spelling) {
    write_file("e.csv", "pre,post\n1,2\n");
    write_file("n.csv", "id;Soma side;layer\n1;l;4\n2;l;4.0\n3;r;4,00\n4;r;40\n5;l;0.5\n6;r;0.50\n"
                        "7;l;04\n8;l;4,000\n");
    static const char *const cases[][2] = {
        {"layer: 4", "1 2 3 "},   {"layer: 4.0", "1 2 3 "},      {"layer: 40.0", "4 "},
        {"layer: 0.500", "5 6 "}, {"layer: {exactly: 4}", "1 "}, {"soma_side: R, layer: 4", "3 "},
        {"ids: [3.0, 1]", "3 1 "}};
    for (size_t i = 0; i < NT_COUNT(cases); ++i) {
        const char *keys = text_of("edges: e.csv, neurons: n.csv, groups: {g: {%s}}", cases[i][0]);
        assert_string_equal(members_of(keys, "g"), cases[i][1]);
        assert_string_equal(warnings_of(keys), "");
    }
}

TEST(a_value_that_matches_nothing_is_named) {
    assert_contains(warnings_of(with_groups("g: {class: [KCg, MBNO]}")),
                    "group 'g': no neuron has class 'MBNO' (did you mean 'MBON'?)");
    assert_contains(warnings_of(with_groups("g: {class: {prefix: [KC, PN]}}")), "class 'PN'");
    assert_contains(warnings_of(with_groups("g: {id: [4, 5]}")), "no neuron has id '5'");
    assert_contains(warnings_of(with_groups("g: {class: [KCg, a, b, c, d, e, f, h, i, j, k]}")),
                    "2 more values of groups match no neuron: 'j' in 'g', 'k' in 'g'");
}

TEST(random_groups_have_the_members_that_a_plain_search_finds) {
    enum {
        NEURONS = 400
    };
    uint64_t random = 5;
    unsigned kinds[NEURONS];
    FILE *table = open_file("n.csv", "w");
    fputs("id,kind,side\n", table);
    for (unsigned i = NEURONS; i--;) {
        kinds[i] = i < 60 ? i / 2 : (unsigned)(nt_random_next(&random) % 30);
        fprintf(table, "%u,k%02u,%u\n", i, kinds[i], i % 2);
    }
    fclose(table);
    write_file("e.csv", "pre,post\n1,2\n");
    for (int round = 0; round < 10; ++round) {
        const unsigned a = (unsigned)(nt_random_next(&random) % 30);
        const unsigned b = (unsigned)(nt_random_next(&random) % 30);
        const char *expected = "";
        for (unsigned i = 0; i < NEURONS; ++i) {
            if (i % 2 ? kinds[i] == a || kinds[i] == b : kinds[i] / 10 == a / 10)
                expected = text_of("%s%u ", expected, i);
        }
        const char *keys =
            text_of("edges: e.csv, neurons: n.csv, groups: {g: {union: [p, q]}, "
                    "p: {kind: [K%02u, k%02u], side: 1}, q: {side: 0, kind: {prefix: k%u}}}",
                    a, b, a / 10);
        assert_string_equal(members_of(keys, "g"), expected);
    }
}

static int by_text(const void *left, const void *right) {
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

/* Padded to one length, integers have the same order by value as by bytes. */
TEST(many_ids_and_rows_in_any_order_are_sorted_and_summed) {
    enum {
        NEURONS = 3000,
        ROWS = 20000
    };
    static const char *const starts[] = {"", "7205759406", "123456789012345678901",
                                         "a-long-shared-start/"};
    uint64_t random = 9;
    for (size_t form = 0; form < NT_COUNT(starts); ++form) {
        const char **ids = scratch(NEURONS, sizeof *ids);
        double *sent = scratch(NEURONS, sizeof *sent);
        FILE *table = open_file("e.csv", "w");
        fputs("pre,post,weight\n", table);
        for (unsigned i = 0; i < NEURONS; ++i)
            ids[i] = text_of("%s%05u%03u", starts[form], (unsigned)(i * 7919ULL % 99991), i % 1000);
        qsort((void *)ids, NEURONS, sizeof *ids, by_text);
        for (unsigned row = 0; row < ROWS; ++row) {
            const size_t source = nt_random_next(&random) % (row % 2 ? NEURONS : 5);
            const size_t target =
                row < NEURONS ? row * 7 % NEURONS : nt_random_next(&random) % NEURONS;
            fprintf(table, "%s,%s,%u\n", ids[source], ids[target], row % 9);
            sent[source] += (double)(row % 9 * (target + 1));
        }
        fclose(table);
        nt_model_file *file = NULL;
        const nt_connectome *c = load_network(&file, "edges: e.csv");
        for (uint32_t i = 0; i < NEURONS; ++i) {
            assert_string_equal(nt_names_text(&c->ids, i), ids[i]);
            for (uint32_t edge = c->row_start[i]; edge < c->row_start[i + 1]; ++edge) {
                assert_true(edge == c->row_start[i] || c->targets[edge - 1] < c->targets[edge]);
                sent[i] -= (double)c->weights[edge] * (c->targets[edge] + 1);
            }
            assert_true(sent[i] == 0);
        }
        nt_model_file_drop(file);
    }
}

TEST(the_rows_of_a_pair_are_summed_in_file_order) {
    const char *table = "pre,post,weight\nb,a,1e17\n";
    for (int row = 0; row < 100; ++row)
        table = text_of("%sb,a,1\n%c,b,0\n", table, "ac"[row % 2]);
    assert_string_equal(edges_in(text_of("%sb,a,-1e17\nb,a,3\n", table)), "a>b:0 b>a:3 c>b:0 ");
}

typedef struct stages {
    const char *latest;
    double fraction;
    int count;
    int reports;
} stages;

static void follow_stages(void *user, const char *file, double fraction) {
    stages *s = user;
    if (strcmp(file, s->latest) != 0) {
        assert_true(s->fraction == 1);
        *s = (stages){file, 0, s->count + 1, s->reports};
    }
    assert_true(fraction >= s->fraction && fraction <= 1);
    s->fraction = fraction;
    s->reports += fraction > 0 && fraction < 1;
}

TEST(long_stages_report_their_progress) {
    stages s = {"", 1, 0, 0};
    nt_close(open_text(
        network_model("generate: {neurons: 2000, degree: 600}"),
        &(nt_options){.size = sizeof(nt_options), .progress = follow_stages, .user = &s}));
    assert_int_equal(s.count, 2);
    assert_true(s.fraction == 1 && s.reports >= 6);
}

static uint64_t generated_hash(const char *settings, uint32_t *max_out, uint32_t *edges) {
    nt_model_file *file = NULL;
    const nt_connectome *c =
        load_network(&file, text_of("generate: {neurons: 5000, degree: 10%s}", settings));
    uint64_t hash = nt_hash(nt_hash(0, c->targets, c->edges * sizeof(uint32_t)), c->weights,
                            c->edges * sizeof(float));
    *max_out = 0;
    *edges = c->edges;
    for (uint32_t i = 0; i < c->neurons; ++i)
        *max_out = (uint32_t)nt_max_size(*max_out, c->row_start[i + 1] - c->row_start[i]);
    nt_model_file_drop(file);
    return hash;
}

TEST(a_generated_network_is_seeded_and_heavy_tailed) {
    uint32_t max_out = 0;
    uint32_t edges = 0;
    uint64_t hash = generated_hash("", &max_out, &edges);
    assert_in_range(edges, 48000, 50000);
    assert_true(max_out > 10 * edges / 5000);
    assert_true(hash == generated_hash(", seed: 1", &max_out, &edges));
    assert_true(hash != generated_hash(", seed: 2", &max_out, &edges));
    generated_hash(", spread: 0", &max_out, &edges);
    assert_int_equal(max_out, 10);
}

TEST_MAIN(cmocka_unit_test(each_source_s_format_gives_the_same_network),
          cmocka_unit_test(ids_are_text_in_numeric_or_else_byte_order),
          cmocka_unit_test(the_model_can_name_columns_and_transmitters),
          cmocka_unit_test(gzip_streams_across_buffers_and_damage_is_noticed),
          cmocka_unit_test(a_bad_table_is_refused_with_its_place),
          cmocka_unit_test(groups_match_unite_and_list), cmocka_unit_test(a_bad_group_is_refused),
          cmocka_unit_test(a_number_matches_in_every_spelling),
          cmocka_unit_test(a_value_that_matches_nothing_is_named),
          cmocka_unit_test(random_groups_have_the_members_that_a_plain_search_finds),
          cmocka_unit_test(many_ids_and_rows_in_any_order_are_sorted_and_summed),
          cmocka_unit_test(the_rows_of_a_pair_are_summed_in_file_order),
          cmocka_unit_test(long_stages_report_their_progress),
          cmocka_unit_test(a_generated_network_is_seeded_and_heavy_tailed))
