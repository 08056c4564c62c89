/* Tables as people and spreadsheets save them. */
#include <iconv.h>
#include <locale.h>

#include "tests/support/networks.h"

/* "source>target=weight" for each edge of e.csv. */
static const char *edges_read(void) {
    nt_model_file *file = NULL;
    const nt_connectome *c = load_network(&file, "edges: e.csv");
    const char *list = "";
    for (uint32_t i = 0; i < c->neurons; ++i) {
        for (uint32_t e = c->row_start[i]; e < c->row_start[i + 1]; ++e)
            list = text_of("%s%s>%s=%d ", list, nt_names_text(&c->ids, i),
                           nt_names_text(&c->ids, c->targets[e]), (int)(c->weights[e] * 1000));
    }
    nt_model_file_drop(file);
    return list;
}

#define CLEAN "a>b=-2500 b>\xc3\xa9=1125 "

TEST(each_form_gives_the_clean_files_edges) {
    static const char *const forms[] = {
        "pre,post,weight\na,b,-2.5\nb,\xc3\xa9,1.125",
        "pre,post,weight\ra,b,-2.5\rb,\xc3\xa9,1.125\r",
        "pre,post,weight\na,b,\xef\xbc\x8d\xef\xbc\x92\xef\xbc\x8e\xef\xbc\x95\nb,\xc3\xa9,1.125",
        "sep=;\r\nPRE;Post;weight\r\na;b;-2,5\r\nb;\xc3\xa9;1,125\r\n",
        "pre\tpost\tweight\na\tb\t\xe2\x88\x92"
        "2,5\nb\t\xc3\xa9\t1,125\n",
        "\xef\xbb\xbf"
        "Synapses; all of them,,\n\n# Exported: "
        "2024-04-20\npre,post,weight\na,b,-2.5\n,,\nb,\xc3\xa9,1.125\n",
    };
    for (size_t i = 0; i < NT_COUNT(forms); ++i) {
        write_file("e.csv", forms[i]);
        assert_string_equal(edges_read(), CLEAN);
    }
}

static void write_utf16(const char *encoding, const char *text, size_t cut) {
    char *from = (char *)text_of("\xef\xbb\xbf%s", text);
    size_t left = strlen(from);
    size_t room = 2 * left;
    char *wide = scratch(room, 1);
    char *end = wide;
    iconv_t converter = iconv_open(encoding, "UTF-8");
    if ((intptr_t)converter == -1)
        skip();
    assert_int_equal(iconv(converter, &from, &left, &end, &room), 0);
    iconv_close(converter);
    FILE *file = open_file("e.csv", "w");
    fwrite(wide, 1, (size_t)(end - wide) - cut, file);
    fclose(file);
}

/* The title has surrogate pairs across every even and odd place. */
TEST(so_does_utf16) {
    char *title = scratch(5 * 50000 + 1, 1);
    for (char *at = title; at < title + (size_t)5 * 50000;)
        at = stpcpy(at, "x\xf0\x9f\xaa\xb0");
    const char *text =
        text_of("%s\r\npre\tpost\tweight\r\na\tb\t-2.5\r\nb\t\xc3\xa9\t1.125\r\n", title);
    for (int big = 0; big < 2; ++big) {
        write_utf16(big ? "UTF-16BE" : "UTF-16LE", text, 0);
        assert_string_equal(edges_read(), CLEAN);
    }
    write_utf16("UTF-16LE", text, 1);
    assert_refused(network_model("edges: e.csv"), NULL, NT_ERROR_DATA, "damaged or cut short");
}

TEST(what_could_mean_two_things_is_refused) {
    static const char *const cases[][2] = {
        {"pre\tpost\tweight\na\tb\t1,250\n", "could mark decimals or thousands"},
        {"pre,post,weight\na,b,\"2,5\"\n", "only where semicolons or tabs"},
        {"pre;post;weight\na;b;1.250,5\n", "no marks between thousands"},
        {"pre;post;weight\na;b;1.250\nb;a;2,5\n",
         "e.csv:3:5: '2,5' has a ',', and an earlier number a '.'"},
    };
    for (size_t i = 0; i < NT_COUNT(cases); ++i) {
        write_file("e.csv", cases[i][0]);
        assert_refused(network_model("edges: e.csv"), NULL, NT_ERROR_DATA, cases[i][1]);
    }
    assert_refused("version: 1\nperiod:\xc2\xa0"
                   "1ms\nnodes: {}\n",
                   NULL, NT_ERROR_MODEL, "line 2 has a no-break space");
}

static const char *matching(const char *value) {
    return network_model(text_of("edges: e.csv, neurons: n.csv, groups: {g: {class: %s}}", value));
}

TEST(a_group_matches_in_another_letter_case_unless_the_table_has_both) {
    write_file("e.csv", "pre,post,weight\n");
    write_file("n.csv", "id,class\n1,Sensory\n2,sensory\n3,MOTOR\n4,MOTOR\n");
    static const char *const cases[][2] = {
        {"motor", "2"}, {"[Sensory, sensory]", "2"}, {"{exactly: sensory}", "1"}};
    for (size_t i = 0; i < NT_COUNT(cases); ++i) {
        nt_engine *engine = open_text(matching(cases[i][0]), NULL);
        assert_string_equal(text_of("%zu", nt_group(engine, NULL, "g")->count), cases[i][1]);
        nt_close(engine);
    }
    assert_refused(matching("Sensory"), NULL, NT_ERROR_MODEL,
                   "n.csv has both 'Sensory' and 'sensory'");
}

TEST(units_and_sums_in_a_neuron_table_are_no_neurons) {
    write_file("e.csv", "pre,post,weight\n");
    static const char *const tables[] = {
        "id,class,x\n,,um\n1,motor,2\n2,motor,3\n", ",class,x\n,,um\n1,motor,2\n2,motor,3\n",
        ",class,x\n-,-,um\n1,motor,2\n2,motor,3\n", "id,class,x\n1,motor,2\n2,motor,3\nTOTAL,,5\n"};
    for (size_t i = 0; i < NT_COUNT(tables); ++i) {
        write_file("n.csv", tables[i]);
        nt_model_file *file = NULL;
        assert_int_equal(
            load_network(&file, "edges: e.csv, neurons: n.csv, groups: {g: {class: motor}}")
                ->neurons,
            2);
        nt_model_file_drop(file);
    }
}

static uint32_t run_and_edit(void) {
    write_file("e.csv", "pre,post,weight\na,b,2.5e-1\nb,a,0.12345678901234567\n");
    nt_engine *engine =
        open_text(network_model("edges: e.csv, threshold: -1.5e-1, tau: 2.05e1ms"), NULL);
    check(engine, nt_command_run(engine, NT_SET, "nodes.net.synapse_scale=1.5e0"));
    step(engine, 2);
    check(engine, nt_save(engine, "c"));
    check(engine, nt_load(engine, "c"));
    assert_true(*(float *)tensor(engine, "net.v") > 0);
    const uint32_t crc = tensor_crc(engine, "net.v");
    nt_close(engine);
    return crc;
}

/* Turkish has a decimal comma, and its own lower case of I. */
TEST(the_hosts_locale_changes_nothing) {
    const uint32_t plain = run_and_edit();
    if (!setlocale(LC_ALL, "tr_TR.UTF-8"))
        skip();
    assert_string_equal(text_of("%g", 0.5), "0,5");
    assert_int_equal(run_and_edit(), plain);
    write_file("e.csv", "PRE,POST,WEIGHT\na,b,-25e-1\nb,\xc3\xa9,1.125");
    assert_string_equal(edges_read(), CLEAN);
    assert_refused(network_model("edges: e.csv, refractory: 1.5ms"), NULL, NT_ERROR_MODEL, "1.5ms");
    setlocale(LC_ALL, "C");
}

TEST_MAIN(cmocka_unit_test(each_form_gives_the_clean_files_edges), cmocka_unit_test(so_does_utf16),
          cmocka_unit_test(what_could_mean_two_things_is_refused),
          cmocka_unit_test(a_group_matches_in_another_letter_case_unless_the_table_has_both),
          cmocka_unit_test(units_and_sums_in_a_neuron_table_are_no_neurons),
          cmocka_unit_test(the_hosts_locale_changes_nothing))
