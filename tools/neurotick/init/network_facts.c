/* Reads them off its weights, ids and tables. */
#include "tools/neurotick/init/network_facts.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tools/neurotick/init/spelling.h"

#define SAMPLED_EDGES 4096
#define STRONG_SHARE 0.05 /* of the excitatory edges */
#define NEURONS_PER_SENDER 100

/* These two are the defaults of `lif_exp`. */
#define THRESHOLD_MV 7.0 /* above rest */
#define SYNAPSE_SECONDS 0.005

bool network_is_worm(const nt_connectome *network) {
    return nt_connectome_neuron(network, "AVAL") != NT_NO_NAME &&
           nt_connectome_neuron(network, "AVAR") != NT_NO_NAME;
}

static int descending(const void *left, const void *right) {
    const float a = *(const float *)left;
    const float b = *(const float *)right;
    return (a < b) - (a > b);
}

double network_synapse_scale(const nt_connectome *network) {
    float weights[SAMPLED_EDGES];
    size_t count = 0;
    const size_t stride = network->edges / SAMPLED_EDGES + 1;
    for (size_t i = 0; i < network->edges; i += stride) {
        if (network->weights[i] > 0)
            weights[count++] = network->weights[i];
    }
    if (!count)
        return PUBLISHED_SCALE;
    qsort(weights, count, sizeof *weights, descending);
    const double strong = weights[(size_t)(STRONG_SHARE * (double)count)];
    const double scale = THRESHOLD_MV / (strong * STIMULUS_HZ * SYNAPSE_SECONDS);
    return fabs(log(scale / PUBLISHED_SCALE)) < log(1.5) ? PUBLISHED_SCALE : fmin(scale, 1e6);
}

static double excitation_by(const nt_connectome *network, uint32_t neuron) {
    double sum = 0;
    for (uint32_t i = network->row_start[neuron]; i < network->row_start[neuron + 1]; ++i)
        sum += fmaxf(network->weights[i], 0);
    return sum;
}

size_t network_strongest_senders(const nt_connectome *network, const char *(*ids)[MAX_SENDERS]) {
    const size_t wanted = nt_min_size(MAX_SENDERS, network->neurons / NEURONS_PER_SENDER + 1);
    double sums[MAX_SENDERS];
    size_t count = 0;
    for (uint32_t neuron = 0; neuron < network->neurons; ++neuron) {
        const double sum = excitation_by(network, neuron);
        const char *id = nt_names_text(&network->ids, neuron);
        if ((count == wanted && sum <= sums[count - 1]) || !is_utf8(id))
            continue;
        count += count < wanted;
        size_t place = count - 1;
        for (; place && sums[place - 1] < sum; --place) {
            sums[place] = sums[place - 1];
            (*ids)[place] = (*ids)[place - 1];
        }
        sums[place] = sum;
        (*ids)[place] = id;
    }
    return count;
}

/* Its first value is the empty one. A group reads `ids` and `union` as keys of its own. */
static bool has_classes(const nt_column_info *column) {
    bool usable = column->value_count > 2 && column->value_count <= MAX_CLASSES + 1 &&
                  *column->name && is_utf8(column->name) && strcmp(column->name, "ids") != 0 &&
                  strcmp(column->name, "union") != 0;
    for (size_t i = 1; usable && i < column->value_count; ++i)
        usable = is_utf8(column->values[i]);
    return usable;
}

const nt_column_info *network_class_column(const nt_neuron_table *table) {
    static const char *const words[] = {"class", "type", "group", "population", "layer", "region"};
    for (size_t word = 0; word < NT_COUNT(words); ++word) {
        const nt_column_info *column = NULL;
        for (size_t i = 0; (column = nt_neuron_column_at(table, i)); ++i) {
            if (strcasestr(column->name, words[word]) && has_classes(column))
                return column;
        }
    }
    return NULL;
}
