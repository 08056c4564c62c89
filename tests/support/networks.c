/* Loads a network without an engine. */
#include "tests/support/networks.h"

const char *network_model(const char *keys) {
    return text_of(HEAD "nodes:\n  net: {op: lif, %s}\n", keys);
}

const nt_connectome *load_network(nt_model_file *file, const char *keys) {
    nt_failure failure;
    if (!nt_model_file_read(
            file, &(nt_model_request){.path = "model.yaml", .text = network_model(keys)}, &failure))
        fail_msg("%s", failure.message);
    return file->connectomes;
}
