/* The recorder's ring and its two CSV formats. */
#include "tools/neurotick/recorder.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/support/memory.h"
#include "kernels/support/processor.h"
#include "runtime/engine/spike_view.h"
#include "tools/neurotick/input_log.h"

#define RING_BYTES ((size_t)32 << 20)
#define MOST_RECORDS 16384
#define RECORDS_AT_ONCE 64

typedef struct spike {
    uint32_t neuron;
    uint32_t steps;
} spike;

/* Its spikes are followed by the outputs. */
typedef struct record {
    uint64_t tick;
    size_t spike_count;
    spike spikes[];
} record;

static size_t record_bytes(const recorder *rec, size_t spikes) {
    return sizeof(record) + spikes * sizeof(spike) +
           nt_round_up(rec->value_count, 2) * sizeof(float);
}

static bool find_ports(recorder *rec, const request *r, nt_failure *failure) {
    nt_port count = 0;
    while (nt_port_at(rec->engine, count))
        ++count;
    rec->output_ports = nt_allocate((size_t)count, sizeof(nt_port_info *));
    if (!rec->output_ports)
        return nt_fail_memory(failure);
    for (nt_port port = 0; r->output && port < count; ++port) {
        const nt_port_info *info = nt_port_at(rec->engine, port);
        if (info->kind != NT_PORT_OUTPUT)
            continue;
        rec->first_output = rec->output_end ? rec->first_output : port;
        rec->output_end = port + 1;
        rec->output_ports[nt_output(rec->engine, info->name)] = info;
        rec->value_count += info->size;
    }
    if (!r->spikes)
        return true;
    rec->spike_port = nt_spikes(rec->engine, r->spikes_from);
    const nt_port_info *spikes = nt_port_at(rec->engine, rec->spike_port);
    if (!spikes)
        return nt_fail(failure, NT_FAILED_ARGUMENT, "--spikes, --spikes-from: %s",
                       nt_last_error(rec->engine));
    for (uint32_t neuron = 0; neuron < spikes->size; ++neuron) {
        const char *id = nt_neuron_id(rec->engine, spikes->node, neuron);
        if (nt_names_add(&rec->ids, id, strlen(id)) == NT_NO_NAME)
            return nt_fail_memory(failure);
    }
    rec->spike_info = spikes;
    return true;
}

static void write_headers(const recorder *rec) {
    if (rec->spikes.file)
        fputs(rec->spike_info->steps ? "tick,neuron,step\n" : "tick,neuron\n", rec->spikes.file);
    FILE *file = rec->outputs.file;
    if (!file)
        return;
    fputs("tick", file);
    for (nt_port port = rec->first_output; port < rec->output_end; ++port) {
        for (size_t k = 0; k < rec->output_ports[port]->size; ++k) {
            char buffer[CHANNEL_NAME_BYTES];
            fputc(',', file);
            csv_put_text(file, channel_name(rec->output_ports[port], k, &buffer));
        }
    }
    fputc('\n', file);
}

bool recorder_open(recorder *rec, nt_engine *engine, const request *r, nt_failure *failure) {
    rec->engine = engine;
    rec->lossless = r->free_run;
    if (!r->output && !r->spikes)
        return true;
    if (!find_ports(rec, r, failure))
        return false;
    rec->most_record_bytes = record_bytes(rec, rec->spike_info ? rec->spike_info->size : 0);
    rec->capacity = nt_max_size(4 * rec->most_record_bytes,
                                nt_min_size(MOST_RECORDS * rec->most_record_bytes, RING_BYTES));
    rec->ring = nt_allocate(rec->capacity + rec->most_record_bytes, 1);
    if (!rec->ring)
        return nt_fail_memory(failure);
    if (!csv_file_open(&rec->outputs, &r->output, r, engine, failure) ||
        !csv_file_open(&rec->spikes, &r->spikes, r, engine, failure))
        return false;
    write_headers(rec);
    return true;
}

static record *record_at(const recorder *rec, uint64_t position) {
    return (record *)(rec->ring + position % rec->capacity);
}

void recorder_take(recorder *rec, uint64_t tick) {
    if (!rec->ring)
        return;
    uint64_t taken = atomic_load_explicit(&rec->taken, memory_order_relaxed);
    while (taken - atomic_load_explicit(&rec->written, memory_order_acquire) >
           rec->capacity - rec->most_record_bytes) {
        if (!rec->lossless) {
            ++rec->dropped;
            return;
        }
        nanosleep(&(struct timespec){.tv_nsec = 100 * NT_MICROSECOND_NS}, NULL);
    }
    record *own = record_at(rec, taken);
    *own = (record){tick, 0};
    if (rec->spike_info) {
        const uint32_t *bits = nt_view(rec->engine, rec->spike_port);
        NT_FOR_EACH_SPIKE(found, rec->spike_info, bits) {
            own->spikes[own->spike_count++] = (spike){found.neuron, found.steps};
        }
    }
    float *values = (float *)(own->spikes + own->spike_count);
    for (nt_port port = rec->first_output; port < rec->output_end;
         values += rec->output_ports[port++]->size)
        nt_read(rec->engine, port, values, rec->output_ports[port]->size);
    atomic_store_explicit(&rec->taken, taken + record_bytes(rec, own->spike_count),
                          memory_order_release);
}

static void write_spike(const recorder *rec, const char *tick, spike own) {
    FILE *file = rec->spikes.file;
    for (; own.steps; own.steps &= own.steps - 1) {
        fputs_unlocked(tick, file);
        fputc_unlocked(',', file);
        csv_put_text(file, nt_names_text(&rec->ids, own.neuron));
        if (rec->spike_info->steps)
            fprintf(file, ",%" PRIu32, nt_lowest_bit(own.steps));
        fputc_unlocked('\n', file);
    }
}

static void write_record(const recorder *rec, const record *own) {
    char tick[24];
    snprintf(tick, sizeof tick, "%" PRIu64, own->tick);
    for (size_t i = 0; i < own->spike_count; ++i)
        write_spike(rec, tick, own->spikes[i]);
    FILE *file = rec->outputs.file;
    if (!file)
        return;
    fputs(tick, file);
    const float *values = (const float *)(own->spikes + own->spike_count);
    for (size_t i = 0; i < rec->value_count; ++i)
        fprintf(file, ",%.9g", (double)values[i]);
    fputc('\n', file);
}

/* Flushing whenever the ring runs empty lets another program follow the file. */
bool recorder_write(recorder *rec) {
    uint64_t at = atomic_load_explicit(&rec->written, memory_order_relaxed);
    const uint64_t end = atomic_load_explicit(&rec->taken, memory_order_acquire);
    const bool waiting = at < end;
    for (unsigned i = 0; at < end && i < RECORDS_AT_ONCE; ++i) {
        write_record(rec, record_at(rec, at));
        at += record_bytes(rec, record_at(rec, at)->spike_count);
        atomic_store_explicit(&rec->written, at, memory_order_release);
    }
    if (!csv_file_check(&rec->outputs, !waiting) || !csv_file_check(&rec->spikes, !waiting))
        nt_stop(rec->engine);
    return waiting;
}

bool recorder_close(recorder *rec, nt_failure *failure) {
    bool spikes_whole = csv_file_close(&rec->spikes, failure);
    bool outputs_whole = csv_file_close(&rec->outputs, failure);
    free(rec->ring);
    free(rec->output_ports);
    nt_names_release(&rec->ids);
    return spikes_whole && outputs_whole &&
           (!rec->dropped || nt_fail(failure, NT_FAILED_SYSTEM,
                                     "%" PRIu64 " ticks were not recorded, because writing fell "
                                     "behind; use a faster disk, or --free-run",
                                     rec->dropped));
}
