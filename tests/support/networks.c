/* Loads a network without an engine. */
#include "tests/support/networks.h"

const char *network_model(const char *keys) {
    return text_of(HEAD "nodes:\n  net: {op: lif, %s}\n", keys);
}

const nt_connectome *load_network(nt_model_file **file, const char *keys) {
    nt_failure failure;
    const char *text = network_model(keys);
    *file = nt_model_file_read(
        &(nt_model_request){.path = "model.yaml", .text = text, .length = strlen(text)}, &failure);
    if (!*file)
        fail_msg("%s", failure.message);
    return *file ? &(*file)->networks[0]->connectome : NULL;
}

const char *edges_of(const char *keys) {
    nt_model_file *file = NULL;
    const nt_connectome *c = load_network(&file, keys);
    const char *text = "";
    for (uint32_t source = 0; source < c->neurons; ++source) {
        for (uint32_t edge = c->row_start[source]; edge < c->row_start[source + 1]; ++edge)
            text = text_of("%s%s>%s:%g ", text, nt_names_text(&c->ids, source),
                           nt_names_text(&c->ids, c->targets[edge]), c->weights[edge]);
    }
    nt_model_file_drop(file);
    return text;
}

const char *report_of(const char *keys) {
    nt_model_file *file = NULL;
    const char *report = text_of("%s", load_network(&file, keys)->report);
    nt_model_file_drop(file);
    return report;
}

const char *warnings_of(const char *keys) {
    nt_engine *engine = open_text(network_model(keys), NULL);
    const char *warnings = nt_describe(engine)->warnings;
    warnings = text_of("%s", warnings ? warnings : "");
    nt_close(engine);
    return warnings;
}
