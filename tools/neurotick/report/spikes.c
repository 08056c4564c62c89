/* The report's spikes: rates over time, a raster of the latest, and each neuron's count. */
#include "kernels/support/processor.h"
#include "runtime/ports/spike_view.h"
#include "tools/neurotick/report/network.h"

#define MAX_NETWORKS 4

typedef struct spikes {
    network_record networks[MAX_NETWORKS];
    size_t count;
    double ticks_per_second;
} spikes;

static bool add_group(network_record *n, const nt_group_info *group, nt_pool *pool) {
    const uint32_t bit = 1U << n->group_count;
    for (size_t i = 0; i < group->count; ++i) {
        n->group_sizes[n->group_count] += !(n->neurons[group->neurons[i]].groups & bit);
        n->neurons[group->neurons[i]].groups |= bit;
    }
    n->group_names[n->group_count] = nt_pool_format(pool, "%s", group->name);
    return n->group_names[n->group_count++];
}

/* Looking the port up binds it, so that no edit renumbers the neurons. */
static bool open_network(network_record *n, const nt_port_info *info, report_context *context) {
    nt_spikes(context->engine, info->node);
    n->node = info->node;
    n->neuron_count = info->size / info->streams;
    n->neurons = nt_pool_take(&context->pool, n->neuron_count, sizeof *n->neurons);
    n->raster = nt_pool_take(&context->pool, RASTER_SPIKES, sizeof *n->raster);
    bool room = n->neurons && n->raster;
    const nt_group_info *group = NULL;
    while (room && n->group_count < MAX_GROUPS &&
           (group = nt_group_at(context->engine, n->node, n->group_count)))
        room = add_group(n, group, &context->pool);
    n->first_series = timeline_reserve(&context->timeline, 1 + n->group_count);
    return room;
}

static bool open_spikes(void *state, report_context *context, nt_failure *failure) {
    spikes *self = state;
    self->ticks_per_second = NT_SECOND_NS / (double)nt_describe(context->engine)->period_ns;
    const nt_port_info *info = NULL;
    for (nt_port port = 0; self->count < MAX_NETWORKS && (info = nt_port_at(context->engine, port));
         ++port) {
        if (info->kind != NT_PORT_SPIKES)
            continue;
        self->networks[self->count].port = port;
        if (!open_network(&self->networks[self->count++], info, context))
            return nt_fail_memory(failure);
    }
    return true;
}

static void take_network(network_record *n, double ticks_per_second, report_context *context) {
    const nt_port_info *info = nt_port_at(context->engine, n->port);
    const uint32_t *bits = nt_view(context->engine, n->port);
    const uint64_t now = context->timeline.ticks;
    uint64_t all = 0;
    uint64_t in_group[MAX_GROUPS] = {0};
    NT_FOR_EACH_SPIKE(spike, info, bits) {
        if (spike.neuron >= n->neuron_count)
            break;
        uint64_t count = 0;
        for (size_t plane = 0; plane < nt_spike_view_planes(info); ++plane)
            count += nt_count_bits(nt_spike_walk_steps(&spike, plane));
        neuron_record *neuron = &n->neurons[spike.neuron];
        neuron->first_tick = neuron->spikes ? neuron->first_tick : now;
        neuron->spikes += count;
        all += count;
        for (uint32_t left = neuron->groups; left; left &= left - 1)
            in_group[nt_lowest_bit(left)] += count;
        n->raster[n->rastered++ % RASTER_SPIKES] = (raster_spike){now, spike.neuron};
    }
    float *rates = context->timeline.row + n->first_series;
    rates[0] = (float)((double)all * ticks_per_second / (double)n->neuron_count);
    for (size_t i = 0; i < n->group_count; ++i)
        rates[1 + i] = (float)((double)in_group[i] * ticks_per_second / (double)n->group_sizes[i]);
}

static void take_spikes(void *state, report_context *context) {
    spikes *self = state;
    for (size_t i = 0; i < self->count; ++i)
        take_network(&self->networks[i], self->ticks_per_second, context);
}

/* With a `mask` of 0, it is the whole network. */
static json_t *group_json(const network_record *n, const char *name, uint32_t mask, size_t series,
                          const timeline *t) {
    json_int_t size = 0;
    json_int_t fired = 0;
    json_int_t count = 0;
    for (const neuron_record *r = n->neurons; r < n->neurons + n->neuron_count; ++r) {
        if ((r->groups & mask) != mask)
            continue;
        ++size;
        fired += r->spikes > 0;
        count += (json_int_t)r->spikes;
    }
    return json_pack("{sosIsIsIso}", "name", nt_json_text(name), "size", size, "fired", fired,
                     "spikes", count, "rate_hz", timeline_series_json(t, series));
}

static json_t *raster_json(const network_record *n) {
    json_t *ticks = json_array();
    json_t *neurons = json_array();
    const uint64_t first = n->rastered > RASTER_SPIKES ? n->rastered - RASTER_SPIKES : 0;
    for (uint64_t i = first; i < n->rastered; ++i) {
        ticks = appended(ticks, json_integer((json_int_t)n->raster[i % RASTER_SPIKES].tick));
        neurons = appended(neurons, json_integer(n->raster[i % RASTER_SPIKES].neuron));
    }
    return json_pack("{sososb}", "ticks", ticks, "neurons", neurons, "whole", !first);
}

static json_t *network_json(const network_record *n, double seconds, report_context *context) {
    const timeline *t = &context->timeline;
    json_t *groups = json_array();
    for (size_t i = 0; i < n->group_count; ++i)
        groups =
            appended(groups, group_json(n, n->group_names[i], 1U << i, n->first_series + 1 + i, t));
    return json_pack("{sosososo}", "whole", group_json(n, n->node, 0, n->first_series, t), "groups",
                     groups, "raster", raster_json(n), "responders",
                     responders_json(n, context->engine, seconds));
}

static json_t *spikes_json(const void *state, report_context *context) {
    const spikes *self = state;
    const double seconds = (double)context->timeline.ticks / self->ticks_per_second;
    json_t *list = json_array();
    for (size_t i = 0; i < self->count; ++i)
        list = appended(list, network_json(&self->networks[i], seconds, context));
    return list;
}

const report_section spikes_section = {"networks", sizeof(spikes), open_spikes, take_spikes,
                                       spikes_json};
