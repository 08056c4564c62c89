/* The forms that a network's files take: lists, matrices, gap junctions and joined tables. */
#include "kernels/support/random.h"
#include "tests/support/editing.h"
#include "tests/support/networks.h"

#define EDGES "edges: e.csv"
#define BOTH "edges: e.csv, neurons: n.csv"
#define JOINED "edges: e.csv, neurons: [n.csv, t.csv]"

typedef enum form {
    PLAIN,
    BOM,
    CRLF,
    SEMICOLONS,
    TABS,
    QUOTED,
    UTF16,
    TITLED,
    FORMS
} form;

/* Writes a table of plain commas and newlines as some program would save it. */
static void write_as(const char *path, const char *table, form how) {
    static const char *const starts[FORMS] = {
        [BOM] = "\xef\xbb\xbf", [UTF16] = "\xff\xfe", [TITLED] = "My network\n\n"};
    static const char *const commas[FORMS] = {
        [SEMICOLONS] = ";", [TABS] = "\t", [QUOTED] = "\",\""};
    static const char *const ends[FORMS] = {[CRLF] = "\r\n", [QUOTED] = "\"\n"};
    FILE *file = open_file(path, "w");
    fputs(starts[how] ? starts[how] : "", file);
    for (const char *c = table; *c; ++c) {
        if (how == QUOTED && (c == table || c[-1] == '\n'))
            fputc('"', file);
        if (*c == ',' && commas[how])
            fputs(commas[how], file);
        else if (*c == '\n' && ends[how])
            fputs(ends[how], file);
        else
            fputc(*c, file);
        if (how == UTF16)
            fputc(0, file);
    }
    fclose(file);
}

enum {
    SIZE = 7
};

typedef struct network {
    int chemical[SIZE][SIZE];
    int electrical[SIZE][SIZE]; /* symmetric */
} network;

static network random_network(uint64_t *random, bool with_gaps) {
    network n = {0};
    for (int a = 0; a < SIZE; ++a) {
        for (int b = 0; b < SIZE; ++b) {
            n.chemical[a][b] =
                nt_random_next(random) % 3 ? 0 : 1 + (int)(nt_random_next(random) % 4);
            if (with_gaps && a <= b && nt_random_next(random) % 4 == 0)
                n.electrical[a][b] = n.electrical[b][a] = 10 * (1 + a + b);
        }
    }
    return n;
}

static const char *expected_edges(const network *n, int chemical_sign) {
    const char *text = "";
    for (int a = 0; a < SIZE; ++a) {
        for (int b = 0; b < SIZE; ++b) {
            if (n->chemical[a][b] || n->electrical[a][b])
                text = text_of("%s%d>%d:%d ", text, a, b,
                               chemical_sign * n->chemical[a][b] + n->electrical[a][b]);
        }
    }
    return text;
}

static void assert_reads_in_each_form(const char *table, const char *keys, const char *expected) {
    for (form how = PLAIN; how < FORMS; ++how) {
        write_as("e.csv", table, how);
        assert_string_equal(edges_of(keys), expected);
        assert_string_equal(warnings_of(keys), "");
    }
}

/* With no corner it has no ids. Otherwise its rows come in another order than its columns. */
static const char *matrix_of(const network *n, const char *corner, const char *zero, bool turned) {
    const char *text = corner ? corner : "";
    for (int b = 0; corner && b < SIZE; ++b)
        text = text_of("%s,%d%s", text, b, b + 1 == SIZE ? "\n" : "");
    for (int row = 0; row < SIZE; ++row) {
        const int a = corner ? row * 3 % SIZE : row;
        text = corner ? text_of("%s%d,", text, a) : text;
        for (int b = 0; b < SIZE; ++b) {
            const int weight = turned ? n->chemical[b][a] : n->chemical[a][b];
            text = text_of("%s%s%c", text, weight ? text_of("%d", weight) : zero,
                           b + 1 == SIZE ? '\n' : ',');
        }
    }
    return text;
}

TEST(a_matrix_gives_its_cells_as_edges) {
    uint64_t random = 2;
    for (int round = 0; round < 4; ++round) {
        const network n = random_network(&random, false);
        const char *expected = expected_edges(&n, 1);
        assert_reads_in_each_form(matrix_of(&n, "", "0", false), EDGES, expected);
        assert_reads_in_each_form(matrix_of(&n, "neuron", "", false), EDGES, expected);
        assert_reads_in_each_form(matrix_of(&n, "bodyId_pre", "0.0", false), EDGES, expected);
        assert_reads_in_each_form(matrix_of(&n, "post", "NaN", true), EDGES, expected);
        assert_reads_in_each_form(matrix_of(&n, "", "0", true),
                                  EDGES ", matrix: sources_in_columns", expected);
        assert_reads_in_each_form(matrix_of(&n, NULL, "0", false), EDGES, expected);
    }
}

TEST(a_matrix_takes_signs_from_its_sources) {
    write_file("e.csv", "Contacts,,\nof 2024,,\n,a,b\na,0,2\nb,3,0\n");
    write_file("n.csv", "id,nt\na,GABA\nb,ACH\n");
    assert_string_equal(edges_of(BOTH), "a>b:-2 b>a:3 ");
    assert_contains(report_of(BOTH), "a matrix of 2 by 2, with a row for each source");
}

TEST(a_doubtful_or_bad_matrix_is_refused) {
    static const char *const cases[][2] = {
        {",a,b,w\n0,1,2,3\n1,2,1,3\n", "`matrix: sources_in_rows`"},
        {"0,1,2\n5,6,1\n", "there is no 'pre' column"},
        {",a,b\na,0,1\nb,1,0\na,1,1\n", "e.csv:4:1: the matrix has two rows for neuron 'a'"},
        {",a,b\na,0,1\nb,one,0\n", "e.csv:3:3: 'one' in column 'a' is not a number"},
        {",x,y\na,1,0\n", "`matrix: sources_in_rows`"}};
    for (size_t i = 0; i < NT_COUNT(cases); ++i) {
        write_file("e.csv", cases[i][0]);
        assert_refused(network_model(EDGES), NULL, NT_ERROR_DATA, cases[i][1]);
    }
    assert_string_equal(edges_of(EDGES ", matrix: sources_in_rows"), "a>x:1 ");
}

TEST(a_list_with_no_weights_counts_its_rows) {
    uint64_t random = 4;
    const network n = random_network(&random, false);
    const char *bare = "";
    const char *placed = "pre_pt_root_id,post_pt_root_id,pre_x,cleft_score,neuropil\n";
    for (int cell = 0; cell < SIZE * SIZE; ++cell) {
        for (int k = 0; k < n.chemical[cell / SIZE][cell % SIZE]; ++k) {
            bare = text_of("%s%d,%d\n", bare, cell / SIZE, cell % SIZE);
            placed = text_of("%s%d.0,%d,%d,140,AL\n", placed, cell / SIZE, cell % SIZE, k);
        }
    }
    assert_reads_in_each_form(text_of("from,to\n%s", bare), EDGES, expected_edges(&n, 1));
    assert_reads_in_each_form(placed, EDGES ", signs: weights", expected_edges(&n, 1));
    write_file("e.csv", bare);
    assert_string_equal(edges_of(EDGES), expected_edges(&n, 1));
    write_file("e.csv", "a b 2.5\nb a -1\n");
    assert_string_equal(edges_of(EDGES), "a>b:2.5 b>a:-1 ");
}

TEST(a_column_that_may_be_the_weight_is_never_passed_over) {
    write_file("e.csv", "pre,post,contacts\na,b,7\n");
    assert_refused(network_model(EDGES), NULL, NT_ERROR_DATA, "`columns: {weight: contacts}`");
    assert_string_equal(edges_of(EDGES ", columns: {weight: none}"), "a>b:1 ");
    write_file("e.csv", "pre,post,synapses,Weight,delay_ms\na,b,7,0.5,2\n");
    assert_string_equal(edges_of(EDGES), "a>b:0.5 ");
    assert_contains(warnings_of(EDGES), "'synapses' is not used");
    assert_contains(warnings_of(EDGES), "column 'delay_ms' has no effect");
    assert_contains(report_of(EDGES), "pre (pre), post (post), Weight (weight)\n");
    assert_contains(report_of(EDGES), "unused    synapses, delay_ms\n");
    write_file("e.csv", "pre,post\n");
    write_file("n.csv", "id\na\n");
    assert_contains(warnings_of(BOTH), "e.csv: lists no edges");
}

/* Each is listed from one end, the other, or both. Every chemical synapse inhibits. */
TEST(a_gap_junction_conducts_both_ways_once_and_takes_no_sign) {
    static const char *const words[][2] = {
        {"chemical", "electrical"}, {"Send", "GapJunction"}, {"Sp", "EJ"}};
    uint64_t random = 6;
    for (size_t round = 0; round < 6; ++round) {
        const network n = random_network(&random, true);
        const char *const *word = words[round % NT_COUNT(words)];
        const char *table = "Origin,Target,Type,Number of Connections,Neurotransmitter\n";
        for (int cell = 0; cell < SIZE * SIZE; ++cell) {
            const int a = cell / SIZE;
            const int b = cell % SIZE;
            const uint64_t ways = 1 + nt_random_next(&random) % 3;
            if (n.chemical[a][b])
                table = text_of("%s%d,%d,%s,%d,GABA\n", table, a, b, word[0], n.chemical[a][b]);
            for (int way = 0; a <= b && n.electrical[a][b] && way < (a == b ? 1 : 2); ++way) {
                if (a == b || ways >> way & 1)
                    table = text_of("%s%d,%d,%s,%d,GABA\n", table, way ? b : a, way ? a : b,
                                    word[1], n.electrical[a][b]);
            }
        }
        assert_reads_in_each_form(table, EDGES, expected_edges(&n, -1));
    }
}

TEST(odd_synapse_types_are_named) {
    write_file("e.csv",
               "Neuron 1,Neuron 2,Type,Nbr\na,b,S,2\nb,a,R,2\nc,d,EJ,1\nd,c,EJ,3\na,c,odd,1\n");
    assert_string_equal(edges_of(EDGES), "a>b:2 a>c:1 c>d:1 d>c:3 ");
    assert_contains(warnings_of(EDGES), "1 rows of type R or Rp are left out");
    assert_contains(warnings_of(EDGES), "taken as chemical: 'odd' (1 rows)");
    assert_contains(warnings_of(EDGES), "a different weight each way, and keep both: c-d");
}

static size_t group_size(nt_engine *engine, const char *name) {
    return nt_group(engine, "net", name)->count;
}

TEST(neuron_tables_join_on_their_ids) {
    const char *keys =
        JOINED ", groups: {g: {class: in, primary_type: L1}, rest: {primary_type: ''}}";
    for (form how = PLAIN; how < FORMS; ++how) {
        write_as("e.csv", "pre,post\n1,2\n2,3\n", how);
        write_as("n.csv", ",class\n3,in\n1,in\n2,out\n", how);
        write_as("t.csv", "primary_type,Root ID,nt_type\nL1,2.0,GABA\nL1,1.0,ACH\n", how);
        assert_string_equal(edges_of(keys), "1>2:1 2>3:-1 ");
        nt_engine *engine = open_text(network_model(keys), NULL);
        assert_null(nt_describe(engine)->warnings);
        assert_int_equal(group_size(engine, "g"), 1);
        assert_int_equal(nt_group(engine, "net", "g")->neurons[0], 0);
        assert_int_equal(nt_group(engine, "net", "rest")->neurons[0], 2);
        nt_close(engine);
    }
    assert_refused(network_model(JOINED ", groups: {g: {primary_typ: L1}}"), NULL, NT_ERROR_MODEL,
                   "n.csv, t.csv have no column 'primary_typ' (did you mean 'primary_type'?)");
    write_file("t.csv", "key,class\n1,out\n9,in\n");
    keys = JOINED ", columns: {id: key}, groups: {g: {class: in}}";
    assert_contains(warnings_of(keys),
                    "1 of its 2 neurons, such as '9', are in no earlier table, and it lacks 2");
    assert_contains(warnings_of(keys), "1 neurons, such as '1', have another 'class'");
}

TEST(each_joined_table_is_a_data_file_that_a_reload_reads_again) {
    write_file("e.csv", "pre,post\n1,2\n");
    write_file("n.csv", "id\n1\n2\n");
    write_file("t.csv", "id,class\n1,in\n");
    const char *model = network_model(JOINED ", groups: {g: {class: in}}");
    nt_engine *engine = open_text(model, NULL);
    const char *files = "";
    for (size_t i = 0; nt_data_file_at(engine, i); ++i)
        files = text_of("%s%s ", files, nt_data_file_at(engine, i));
    assert_contains(files, "n.csv");
    assert_contains(files, "t.csv");
    write_file("t.csv", "id,class\n1,in\n2,in\n");
    reload(engine, model);
    step(engine, 1);
    assert_int_equal(group_size(engine, "g"), 2);
    model = edited(model, "class: in", "class: [in, otu]");
    assert_contains(reload(engine, model),
                    "warning: node 'net': group 'g': no neuron has class 'otu'");
    assert_null(strstr(reload(engine, edited(model, "lif,", "lif, baseline_max: 1,")), "warning"));
    nt_close(engine);
}

TEST(cells_that_the_table_lacks_are_refused_added_or_dropped) {
    write_file("n.csv", "id,nt\nVB1,GABA\nVB10,ACH\n");
    write_file("e.csv", "pre,post\nVB01,VB10\nVB1,VB10\nVB10,m2\nm1,m2\nVB01,m1\n");
    assert_refused(network_model(BOTH), NULL, NT_ERROR_DATA,
                   "e.csv:4:6: neuron 'm2' is not in n.csv");
    assert_refused(network_model(BOTH), NULL, NT_ERROR_DATA,
                   "in 3 of 5 rows, and there are 2: m2, m1");
    assert_string_equal(edges_of(BOTH ", unlisted: add"),
                        "VB1>VB10:-2 VB1>m1:-1 VB10>m2:1 m1>m2:1 ");
    assert_contains(report_of(BOTH ", unlisted: add"),
                    "2 cells that no neuron table has, in 3 rows");
    assert_string_equal(edges_of(BOTH ", unlisted: drop"), "VB1>VB10:-2 ");
    assert_contains(warnings_of(BOTH ", unlisted: drop"), "3 of 5 rows are left out, for 2 cells");
    assert_contains(warnings_of(BOTH ", unlisted: drop"), "VB01 as VB1");
    assert_string_equal(edges_of(BOTH ", unlisted: drop, exact_ids: true"), "VB1>VB10:-1 ");
    nt_engine *engine =
        open_text(network_model(BOTH ", unlisted: add, groups: {m: {id: {prefix: m}}}"), NULL);
    assert_int_equal(group_size(engine, "m"), 2);
    nt_close(engine);

    write_file("n.csv", "id\n7\n007\n");
    write_file("e.csv", "pre,post\n07,7\n");
    assert_refused(network_model(BOTH), NULL, NT_ERROR_DATA, "neuron '07' is not in n.csv");
}

TEST(ids_that_pandas_wrote_are_understood) {
    write_file("e.csv", "pre,post\n9.0,10\n10.00,9\n");
    assert_string_equal(edges_of(EDGES), "9>10:1 10>9:1 ");
    assert_string_equal(edges_of(EDGES ", exact_ids: true"), "10.00>9:1 9.0>10:1 ");
    write_file("n.csv", "Unnamed: 0,name\n9,left\n10,right\n");
    assert_refused(network_model(BOTH), NULL, NT_ERROR_DATA, "`columns: {id: 1}`");
    assert_string_equal(edges_of(BOTH ", columns: {id: 1}"), "9>10:1 10>9:1 ");
    write_file("e.csv", "pre,post\n1e+05,1.010000000000000000e+02\n100000,nan\n");
    assert_string_equal(edges_of(EDGES), "100000>101:1 100000>nan:1 ");
    assert_contains(warnings_of(EDGES), "the id 'nan' looks like a missing value");
    static const char *const rounded[] = {"720575940596125824.0", "1.23457e+06", "1.2E+11",
                                          "7e+17"};
    for (size_t i = 0; i < NT_COUNT(rounded); ++i) {
        write_file("e.csv", text_of("pre,post\n%s,1\n", rounded[i]));
        assert_refused(network_model(EDGES), NULL, NT_ERROR_DATA, "has lost its digits");
    }
}

TEST_MAIN(cmocka_unit_test(a_matrix_gives_its_cells_as_edges),
          cmocka_unit_test(a_matrix_takes_signs_from_its_sources),
          cmocka_unit_test(a_doubtful_or_bad_matrix_is_refused),
          cmocka_unit_test(a_list_with_no_weights_counts_its_rows),
          cmocka_unit_test(a_column_that_may_be_the_weight_is_never_passed_over),
          cmocka_unit_test(a_gap_junction_conducts_both_ways_once_and_takes_no_sign),
          cmocka_unit_test(odd_synapse_types_are_named),
          cmocka_unit_test(neuron_tables_join_on_their_ids),
          cmocka_unit_test(each_joined_table_is_a_data_file_that_a_reload_reads_again),
          cmocka_unit_test(cells_that_the_table_lacks_are_refused_added_or_dropped),
          cmocka_unit_test(ids_that_pandas_wrote_are_understood))
