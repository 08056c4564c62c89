/* What the report gathers of one spiking node. Of a batch, it is the first trial's. */
#ifndef NT_TOOLS_NEUROTICK_REPORT_NETWORK_H
#define NT_TOOLS_NEUROTICK_REPORT_NETWORK_H

#include "tools/neurotick/report/section.h"

#define MAX_GROUPS 16
#define RASTER_SPIKES 32768

typedef struct neuron_record {
    uint64_t spikes;
    uint64_t first_tick; /* of its spikes, counted from the run's start */
    uint32_t groups;     /* a bit for each that it is in */
} neuron_record;

typedef struct raster_spike {
    uint64_t tick;
    uint32_t neuron;
} raster_spike;

typedef struct network_record {
    nt_port port;
    const char *node;
    size_t neuron_count;
    neuron_record *neurons;
    const char *group_names[MAX_GROUPS];
    size_t group_sizes[MAX_GROUPS];
    size_t group_count;
    size_t first_series;  /* of mean rates: the whole network's, and then each group's */
    raster_spike *raster; /* [RASTER_SPIKES], a ring of the latest */
    uint64_t rastered;
} network_record;

/* The neurons that fired most, with their ids and the columns of their tables. */
json_t *responders_json(const network_record *network, nt_engine *engine, double seconds);

#endif
