/* The connectome keys, and the order of loading. */
#include "runtime/connectome/source.h"

#include <stdlib.h>

#include "runtime/connectome/draft.h"

static const nt_key column_keys[] = {
    {NT_KEY(nt_columns_config, pre, NT_KEY_TEXT), .help = "An edge's source."},
    {NT_KEY(nt_columns_config, post, NT_KEY_TEXT), .help = "An edge's target."},
    {NT_KEY(nt_columns_config, weight, NT_KEY_TEXT),
     .help = "An edge's weight. With `none`, each row counts 1."},
    {NT_KEY(nt_columns_config, transmitter, NT_KEY_TEXT), .flags = NT_KEY_LIST,
     .help =
         "Transmitters, in the edge list or a neuron table, the most trusted first; or `none`."},
    {NT_KEY(nt_columns_config, type, NT_KEY_TEXT),
     .help = "Whether an edge is chemical or electrical. With `none`, all are chemical."},
    {NT_KEY(nt_columns_config, id, NT_KEY_TEXT), .flags = NT_KEY_LIST,
     .help = "The id in the neuron tables."},
    {NT_KEY(nt_columns_config, delay, NT_KEY_TEXT),
     .help =
         "An edge's delay in ms, for `lif_exp`. No column is taken for that unless it is named."},
};

#define GENERATE(field, type) NT_KEY(nt_generate_config, field, type)

static const nt_key generate_keys[] = {
    {GENERATE(neurons, NT_KEY_INTEGER), .flags = NT_KEY_REQUIRED, .min = 1, .max = NT_MAX_NEURONS,
     .help = "How many; their ids count from 0."},
    {GENERATE(degree, NT_KEY_NUMBER), .default_text = "16", .max = 1e6,
     .help = "The mean number of edges drawn for each neuron."},
    {GENERATE(spread, NT_KEY_NUMBER), .default_text = "1", .max = 3,
     .help = "Sigma of the log-normal degrees. A neuron's in- and out-degree go together."},
    {GENERATE(weight, NT_KEY_NUMBER), .default_text = "10", .min = 1, .max = 1e6,
     .help = "The mean size of the weights, which are whole and log-normal."},
    {GENERATE(inhibitory, NT_KEY_NUMBER), .default_text = "0.3", .max = 1,
     .help = "The share of neurons whose edges are negative."},
    {GENERATE(seed, NT_KEY_INTEGER), .max = UINT32_MAX, .help = "By default the model's."},
    {GENERATE(groups, NT_KEY_INTEGER), .flags = NT_KEY_NAMED, .min = 1, .max = NT_MAX_NEURONS,
     .help = "Names and sizes of groups, which take the neurons in turn."},
};

static const nt_key_table columns = {NT_KEY_TABLE(nt_columns_config, column_keys)};
static const nt_key_table generate = {NT_KEY_TABLE(nt_generate_config, generate_keys)};

#define SOURCE(field, type) NT_KEY(nt_connectome_config, field, type)

static const char *const matrix_names[] = {"sources_in_rows", "sources_in_columns", NULL};
static const char *const signs_names[] = {"auto", "weights", "transmitters", NULL};
static const char *const unlisted_names[] = {"refuse", "add", "drop", NULL};

static const nt_key keys[] = {
    {SOURCE(edges, NT_KEY_TEXT), .help = "The file of an edge list or an adjacency matrix."},
    {SOURCE(neurons, NT_KEY_TEXT), .flags = NT_KEY_LIST,
     .help = "The files of neuron tables, which are joined on their ids. Without any, the edges' "
             "ends are the neurons."},
    {SOURCE(columns, NT_KEY_RECORD), .table = &columns,
     .help = "Column names, where the usual ones do not fit."},
    {SOURCE(matrix, NT_KEY_CHOICE), .choices = matrix_names,
     .help = "Says that `edges` is a matrix, and which way round. One that is recognised without "
             "this has a row for each source."},
    {SOURCE(inhibitory, NT_KEY_TEXT), .flags = NT_KEY_LIST, .default_text = "GABA,GLUT,HIST,GLY",
     .help = "Transmitters whose edges are negative, under any of their spellings."},
    {SOURCE(signs, NT_KEY_CHOICE), .default_text = "auto", .choices = signs_names,
     .help = "What gives the signs. `auto` takes the transmitters, unless an inhibitory one "
             "already has a negative weight."},
    {SOURCE(unlisted, NT_KEY_CHOICE), .default_text = "refuse", .choices = unlisted_names,
     .help = "For cells that the neuron tables lack: add them, or drop their edges."},
    {SOURCE(exact_ids, NT_KEY_FLAG), .default_text = "false",
     .help = "Keeps `101.0` apart from `101`, and an edge's `VB01` from a table's `VB1`."},
    {SOURCE(generate, NT_KEY_RECORD), .table = &generate,
     .help = "A seeded random network, in place of files."},
    {SOURCE(groups, NT_KEY_TREE), .flags = NT_KEY_NAMED, .help = "Named sets of neurons."},
};

const nt_key_table nt_connectome_keys = {NT_KEY_TABLE(nt_connectome_config, keys)};

static bool check_fileless(const nt_draft *draft, const char *instead) {
    const nt_connectome_config *c = draft->config;
    const nt_value *for_files[] = {&c->edges,      &c->neurons, &c->columns,  &c->matrix,
                                   &c->inhibitory, &c->signs,   &c->unlisted, &c->exact_ids};
    for (size_t i = 0; i < NT_COUNT(for_files); ++i) {
        if (for_files[i]->given)
            return nt_fail_model(
                draft->loader->failure, &for_files[i]->place,
                "this key is for a network read from files, and the node also has %s", instead);
    }
    return true;
}

static bool read_files(nt_draft *draft) {
    const nt_connectome_config *config = draft->config;
    const nt_loader *loader = draft->loader;
    draft->edges_path = nt_file_find(&loader->search, config->edges.text, &config->edges.place,
                                     loader->pool, loader->failure);
    if (!draft->edges_path || !nt_draft_plan_groups(draft))
        return false;
    if (!nt_transmitters_start(&draft->transmitters, &config->inhibitory))
        return nt_fail_memory(loader->failure);
    const bool read = nt_draft_read_neurons(draft) && nt_draft_read_edges(draft) &&
                      nt_draft_settle_unlisted(draft) && nt_draft_sign_edges(draft) &&
                      nt_draft_mirror_gap_junctions(draft);
    free(draft->edge_transmitters);
    draft->edge_transmitters = NULL;
    return read;
}

static bool make_draft(nt_draft *draft, const nt_place *place) {
    const nt_value *random = &draft->config->generate;
    if (draft->loader->populations.count && random->given)
        return nt_fail_model(draft->loader->failure, &random->place,
                             "give 'generate' or populations with sizes, and not both");
    if (draft->loader->populations.count)
        return check_fileless(draft, "populations with sizes") && nt_draft_plan_groups(draft) &&
               nt_draft_populate(draft);
    if (random->given)
        return check_fileless(draft, "'generate'") && nt_draft_plan_groups(draft) &&
               nt_draft_generate(draft);
    if (!draft->config->edges.given)
        return nt_fail_model(draft->loader->failure, place,
                             "this node needs a network: an 'edges' file, or 'generate', or with "
                             "`op: lif_exp` 'populations' that have sizes");
    return read_files(draft);
}

static bool keep_notes(const nt_notes *notes, const nt_loader *loader, const char **kept) {
    if (notes->text)
        *kept = nt_pool_text(loader->pool, notes->text, notes->length);
    return (!notes->exhausted && !notes->text == !*kept) || nt_fail_memory(loader->failure);
}

static void release_draft(nt_draft *draft) {
    for (size_t i = 0; i < draft->column_names.count; ++i) {
        nt_names_release(&draft->columns[i].values);
        free(draft->columns[i].cells);
    }
    nt_names_release(&draft->column_names);
    nt_names_release(&draft->ids);
    nt_transmitters_release(&draft->transmitters);
    free(draft->report.text);
    free(draft->warnings.text);
    free(draft->listed);
    free(draft->columns);
    free(draft->unlisted_places);
    free(draft->edges);
    free(draft->edge_delays);
    free(draft->order);
}

bool nt_connectome_load(nt_connectome *connectome, const nt_value *source,
                        const nt_loader *loader) {
    nt_draft draft = {.config = source->data, .loader = loader};
    const bool loaded = make_draft(&draft, &source->place) && nt_draft_finish(&draft, connectome) &&
                        nt_draft_make_groups(&draft, connectome) &&
                        keep_notes(&draft.report, loader, &connectome->report) &&
                        keep_notes(&draft.warnings, loader, &connectome->warnings);
    connectome->neuron_files = draft.neuron_files;
    connectome->neuron_file_count = draft.neuron_files ? draft.config->neurons.count : 0;
    release_draft(&draft);
    return loaded;
}

void nt_connectome_release(nt_connectome *connectome) {
    nt_names_release(&connectome->ids);
    nt_names_release(&connectome->group_names);
    free(connectome->row_start);
    free(connectome->targets);
    free(connectome->weights);
    free(connectome->exact_weights);
    free(connectome->delays);
    free(connectome->positions);
    *connectome = (nt_connectome){0};
}
