/* The connectome keys, and the order of loading. */
#include "runtime/connectome/source.h"

#include <stdlib.h>

#include "runtime/connectome/draft.h"

static const nt_key column_keys[] = {
    {NT_KEY(nt_columns_config, pre, NT_KEY_TEXT), .help = "An edge's source."},
    {NT_KEY(nt_columns_config, post, NT_KEY_TEXT), .help = "An edge's target."},
    {NT_KEY(nt_columns_config, weight, NT_KEY_TEXT), .help = "An edge's weight."},
    {NT_KEY(nt_columns_config, transmitter, NT_KEY_TEXT), .help = "An edge's transmitter."},
    {NT_KEY(nt_columns_config, id, NT_KEY_TEXT), .help = "The id in the neuron table."},
};

#define GENERATE(field, type) NT_KEY(nt_generate_config, field, type)

static const nt_key generate_keys[] = {
    {GENERATE(neurons, NT_KEY_INTEGER), .flags = NT_KEY_REQUIRED, .least = 1,
     .most = NT_MOST_NEURONS, .help = "How many; their ids count from 0."},
    {GENERATE(degree, NT_KEY_NUMBER), .fallback = "16", .most = 1e6,
     .help = "The mean number of edges drawn for each neuron."},
    {GENERATE(spread, NT_KEY_NUMBER), .fallback = "1", .most = 3,
     .help = "Sigma of the log-normal degrees. A neuron's in- and out-degree go together."},
    {GENERATE(weight, NT_KEY_NUMBER), .fallback = "10", .least = 1, .most = 1e6,
     .help = "The mean size of the weights, which are whole and log-normal."},
    {GENERATE(inhibitory, NT_KEY_NUMBER), .fallback = "0.3", .most = 1,
     .help = "The share of neurons whose edges are negative."},
    {GENERATE(seed, NT_KEY_INTEGER), .most = UINT32_MAX, .help = "By default the model's."},
    {GENERATE(groups, NT_KEY_INTEGER), .flags = NT_KEY_NAMED, .least = 1, .most = NT_MOST_NEURONS,
     .help = "Names and sizes of groups, which take the neurons in turn."},
};

static const nt_key_table columns = {NT_KEY_TABLE(nt_columns_config, column_keys)};
static const nt_key_table generate = {NT_KEY_TABLE(nt_generate_config, generate_keys)};

#define SOURCE(field, type) NT_KEY(nt_connectome_config, field, type)

static const nt_key keys[] = {
    {SOURCE(edges, NT_KEY_TEXT), .help = "The edge list's file."},
    {SOURCE(neurons, NT_KEY_TEXT),
     .help = "The neuron table's file. Without it, the edges' ends are the neurons."},
    {SOURCE(columns, NT_KEY_RECORD), .table = &columns,
     .help = "Column names, where the usual ones do not fit."},
    {SOURCE(inhibitory, NT_KEY_TEXT), .flags = NT_KEY_LIST, .fallback = "GABA,GLUT",
     .help = "Transmitters whose edges are negated."},
    {SOURCE(generate, NT_KEY_RECORD), .table = &generate,
     .help = "A seeded random network, in place of files."},
    {SOURCE(groups, NT_KEY_TREE), .flags = NT_KEY_NAMED, .help = "Named sets of neurons."},
};

const nt_key_table nt_connectome_keys = {NT_KEY_TABLE(nt_connectome_config, keys)};

static bool make_draft(nt_draft *draft, const nt_place *place) {
    const nt_connectome_config *config = draft->config;
    const nt_loader *loader = draft->loader;
    if (config->generate.given) {
        const nt_value *for_files[] = {&config->edges, &config->neurons, &config->columns,
                                       &config->inhibitory};
        for (size_t i = 0; i < NT_COUNT(for_files); ++i) {
            if (for_files[i]->given)
                return nt_fail_model(
                    loader->failure, &for_files[i]->place,
                    "this key is for a network read from files, and the node also has 'generate'");
        }
        return nt_draft_plan_groups(draft, NULL) && nt_draft_generate(draft);
    }
    if (!config->edges.given)
        return nt_fail_model(loader->failure, place,
                             "this node needs a network: an 'edges' file, or 'generate'");
    draft->edges_path = nt_file_find(&loader->search, config->edges.text, &config->edges.place,
                                     loader->pool, loader->failure);
    return draft->edges_path &&
           (config->neurons.given ? nt_draft_read_neurons(draft)
                                  : nt_draft_plan_groups(draft, NULL)) &&
           nt_draft_read_edges(draft);
}

bool nt_connectome_load(nt_connectome *connectome, const nt_value *source,
                        const nt_loader *loader) {
    nt_draft draft = {.config = source->data, .loader = loader};
    bool loaded = make_draft(&draft, &source->place) && nt_draft_finish(&draft, connectome) &&
                  nt_draft_make_groups(&draft, connectome);
    for (size_t i = 0; i < draft.column_count; ++i) {
        nt_names_release(&draft.columns[i].values);
        free(draft.columns[i].cells);
    }
    free(draft.columns);
    free(draft.edges);
    free(draft.positions);
    free(draft.order);
    nt_names_release(&draft.ids);
    return loaded;
}

void nt_connectome_release(nt_connectome *connectome) {
    nt_names_release(&connectome->ids);
    free(connectome->row_start);
    free(connectome->targets);
    free(connectome->weights);
    free(connectome->positions);
    *connectome = (nt_connectome){0};
}
