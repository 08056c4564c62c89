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
