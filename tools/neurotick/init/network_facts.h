/* What a loaded network suggests for a first experiment on it. */
#ifndef NT_TOOLS_NEUROTICK_INIT_NETWORK_FACTS_H
#define NT_TOOLS_NEUROTICK_INIT_NETWORK_FACTS_H

#include "graphs/model/connectome.h"
#include "tools/neurotick/request.h"

#define STIMULUS_HZ 150
#define PUBLISHED_SCALE 0.275 /* mV for each synapse, in the whole-fly model */
#define MAX_SENDERS 20
#define MAX_CLASSES 12

/* Whether it has the command neurons of C. elegans. */
bool network_is_worm(const nt_connectome *network);

/* The `synapse_scale` at which a stimulated neuron brings a strong edge's target to threshold. It
 * is the published one if that comes near. */
double network_synapse_scale(const nt_connectome *network);

/* Lists the ids of the few neurons that excite others most, and returns how many. They last as long
 * as the network. */
size_t network_strongest_senders(const nt_connectome *network, const char *(*ids)[MAX_SENDERS]);

/* A column that sorts the neurons into at most MAX_CLASSES, or NULL. */
const nt_column_info *network_class_column(const nt_neuron_table *table);

#endif
