/* The calls that the host gives a plugin for the tick path. They do nothing until the plugin runs,
 * since its predecessor may be ticking on another thread. */
#include <math.h>

#include "runtime/plugins/inbox.h"
#include "runtime/plugins/plugin_instance.h"
#include "runtime/ports/spike_view.h"

_Static_assert(+NT_PLUGIN_STAND_IN == +NT_WRITE_STAND_IN, "a plugin's kinds of write are ours");
#define SAME_FLAG(name) _Static_assert(+NT_PLUGIN_##name == +NT_##name, "a plugin's flags are ours")
SAME_FLAG(INPUT_REPLACED);
SAME_FLAG(OUTPUT_LIMITED);
SAME_FLAG(OUTPUT_REPLACED);
SAME_FLAG(OUTPUT_FADING);
SAME_FLAG(GRADIENT_SKIPPED);
SAME_FLAG(ROLLED_BACK);
SAME_FLAG(EDITED);
SAME_FLAG(INPUT_STALE);
SAME_FLAG(OUTPUT_UNSURE);

/* NULL unless the plugin is running. */
static nt_io *ticking(const nt_plugin_host *host) {
    return nt_plugin_instance_of(host)->phase == NT_PLUGIN_IS_RUNNING
               ? nt_plugin_instance_of(host)->shared->io
               : NULL;
}

static void write_as(const nt_plugin_host *host, const nt_plugin_port *port, const float *values,
                     uint32_t kind) {
    const nt_binding *binding = (const nt_binding *)port;
    if (ticking(host) && binding && binding->feeds && values && kind <= NT_PLUGIN_STAND_IN)
        nt_io_write(ticking(host), binding->handle, values, (nt_write_kind)kind);
}

static void write_port(const nt_plugin_host *host, const nt_plugin_port *port,
                       const float *values) {
    write_as(host, port, values, NT_PLUGIN_READING);
}

static bool confine(const nt_plugin_host *host, const nt_plugin_port *port, float *values) {
    const nt_binding *binding = (const nt_binding *)port;
    if (!ticking(host) || !binding || !binding->feeds || !values)
        return false;
    const nt_port_entry *input = &ticking(host)->table->ports[binding->handle];
    return nt_input_guard_confine(&input->guard, host->streams, input->order, values);
}

static void write_indices(const nt_plugin_host *host, const nt_plugin_port *port, size_t stream,
                          const uint32_t *indices, size_t count) {
    const nt_binding *binding = (const nt_binding *)port;
    if (ticking(host) && binding && binding->indices && stream < host->streams &&
        (indices || !count))
        nt_io_write_indices(ticking(host), binding->handle, stream, indices, count);
}

static const void *read_port(const nt_plugin_host *host, const nt_plugin_port *port) {
    const nt_binding *binding = (const nt_binding *)port;
    const nt_io *io = ticking(host);
    return io && io->outputs && binding && !binding->feeds && binding->handle != NT_NO_PORT
               ? nt_io_view(io, binding->handle)
               : NULL;
}

/* NULL unless the port holds spikes and there has been an act. */
static const nt_port_info *spikes_of(const nt_plugin_host *host, const nt_plugin_port *port) {
    return read_port(host, port) && port->type == NT_PLUGIN_BIT
               ? nt_io_port_info(ticking(host), ((const nt_binding *)port)->handle)
               : NULL;
}

static uint32_t spike_steps(const nt_plugin_host *host, const nt_plugin_port *port,
                            uint32_t neuron) {
    const nt_port_info *info = spikes_of(host, port);
    if (!info)
        return 0;
    if (nt_spike_view_planes(info) == 1)
        return nt_spike_view_steps(info, read_port(host, port), neuron);
    nt_plugin_instance *plugin = nt_plugin_instance_of(host);
    if (!plugin->told_of_steps)
        host->log(host, "`spike_steps` cannot read a port of more than 32 steps in a tick; use "
                        "`spike_times`, or a shorter period");
    plugin->told_of_steps = true;
    host->stop(host);
    return 0;
}

static size_t spike_times(const nt_plugin_host *host, const nt_plugin_port *port, uint32_t *neurons,
                          uint32_t *steps, size_t capacity) {
    const nt_port_info *info = spikes_of(host, port);
    return info ? nt_spike_view_list_times(info, read_port(host, port), neurons, steps,
                                           neurons && steps ? capacity : 0)
                : 0;
}

static uint32_t flags(const nt_plugin_host *host) {
    const nt_io *io = ticking(host);
    return io && io->outputs ? io->flags : 0;
}

/* NULL unless the port is watched and there has been an act. A tap's guard is empty. */
static nt_output_guard *guard_of(const nt_plugin_host *host, const nt_plugin_port *port) {
    return read_port(host, port)
               ? &ticking(host)->table->ports[((const nt_binding *)port)->handle].output_guard
               : NULL;
}

static const float *fallback(const nt_plugin_host *host, const nt_plugin_port *port) {
    const nt_output_guard *guard = guard_of(host, port);
    if (!guard)
        return NULL;
    for (size_t stream = 0; guard->poses && stream < guard->streams; ++stream) {
        if (guard->poses[stream] != NT_POSE_KNOWN)
            return NULL;
    }
    return guard->poses || guard->has_fallback ? guard->fallback : NULL;
}

static void withhold(const nt_plugin_host *host, const nt_plugin_port *port) {
    nt_output_guard *guard = guard_of(host, port);
    if (!guard || !guard->ramp)
        return;
    for (size_t at = 0; at < guard->streams * guard->size; ++at)
        guard->ramp[at] = NAN;
    for (size_t stream = 0; guard->poses && stream < guard->streams; ++stream)
        guard->poses[stream] = NT_POSE_AWAITED;
}

static const nt_plugin_parcel *latest(const nt_plugin_host *host, nt_inbox *inbox) {
    return ticking(host) && inbox
               ? nt_inbox_latest(inbox, nt_plugin_instance_of(host)->shared->acts)
               : NULL;
}

static void stop(const nt_plugin_host *host) {
    if (ticking(host) && ticking(host)->driver != NT_DRIVEN_BY_HOST)
        atomic_store(&ticking(host)->stop, true);
}

static void log_line(const nt_plugin_host *host, const char *text) {
    nt_plugin_instance *plugin = nt_plugin_instance_of(host);
    const uint64_t logged = atomic_load_explicit(&plugin->logged, memory_order_relaxed);
    if (logged - atomic_load_explicit(&plugin->passed_on, memory_order_acquire) == NT_LOG_LINES) {
        ++plugin->times->dropped_logs;
        return;
    }
    char *line = plugin->lines[logged % NT_LOG_LINES];
    size_t length = 0;
    for (; text && text[length] && length < NT_LOG_BYTES - 1; ++length)
        line[length] = (char)((unsigned char)text[length] < ' ' ? ' ' : text[length]);
    line[length] = 0;
    atomic_store_explicit(&plugin->logged, logged + 1, memory_order_release);
}

void nt_host_offer_ticks(nt_plugin_host *host) {
    host->write = write_port;
    host->write_as = write_as;
    host->write_indices = write_indices;
    host->confine = confine;
    host->read = read_port;
    host->spike_steps = spike_steps;
    host->spike_times = spike_times;
    host->flags = flags;
    host->fallback = fallback;
    host->withhold = withhold;
    host->latest = latest;
    host->stop = stop;
    host->log = log_line;
}
