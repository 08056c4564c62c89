/* The recorder's ring and its two CSV formats. */
#include "tools/neurotick/recorder.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/support/memory.h"
#include "kernels/support/processor.h"
#include "runtime/ports/spike_view.h"
#include "runtime/system/nap.h"
#include "runtime/system/thread.h"
#include "tools/neurotick/console.h"
#include "tools/neurotick/first_trial.h"
#include "tools/neurotick/log/channel_name.h"

#define RING_BYTES ((size_t)32 << 20)
#define MAX_RECORDS 16384
#define RECORDS_AT_ONCE 64

/* Its spikes are followed by the outputs. */
typedef struct record {
    uint64_t tick;
    size_t spike_words;
    uint32_t spikes[];
} record;

static size_t record_bytes(const recorder *self, size_t spike_words) {
    return sizeof(record) + nt_round_up(spike_words + self->value_count, 2) * sizeof(uint32_t);
}

static bool find_ports(recorder *self, const request *r, nt_failure *failure) {
    nt_port count = 0;
    while (nt_port_at(self->engine, count))
        ++count;
    self->output_ports = nt_allocate((size_t)count, sizeof(nt_port_info *));
    if (!self->output_ports)
        return nt_fail_memory(failure);
    for (nt_port port = 0; r->run.output && port < count; ++port) {
        const nt_port_info *info = nt_port_at(self->engine, port);
        if (info->kind != NT_PORT_OUTPUT)
            continue;
        self->first_output = self->output_end ? self->first_output : port;
        self->output_end = port + 1;
        self->output_ports[nt_output(self->engine, info->name)] = info;
        self->value_count += info->size;
    }
    if (!r->run.spikes)
        return true;
    self->spike_port = nt_spikes(self->engine, r->run.spikes_from);
    const nt_port_info *spikes = nt_port_at(self->engine, self->spike_port);
    if (!spikes)
        return nt_fail(failure, NT_FAILED_ARGUMENT, "--spikes, --spikes-from: %s",
                       nt_last_error(self->engine));
    for (uint32_t neuron = 0; neuron < spikes->size / spikes->streams; ++neuron) {
        const char *id = nt_neuron_id(self->engine, spikes->node, neuron);
        if (nt_names_add(&self->ids, id, strlen(id)) == NT_NO_NAME)
            return nt_fail_memory(failure);
    }
    self->spike_info = spikes;
    self->spike_words = 1 + nt_spike_view_planes(spikes);
    self->first_trial = first_trial(self->engine, spikes->node);
    return true;
}

static const char *spike_header(const nt_port_info *spikes) {
    if (!spikes)
        return "";
    if (spikes->streams > 1)
        return spikes->steps ? "tick,trial,neuron,step\n" : "tick,trial,neuron\n";
    return spikes->steps ? "tick,neuron,step\n" : "tick,neuron\n";
}

static bool make_output_header(recorder *self) {
    size_t length = 0;
    FILE *file = open_memstream(&self->output_header, &length);
    if (!file)
        return false;
    fputs("tick", file);
    for (nt_port port = self->first_output; port < self->output_end; ++port) {
        for (size_t k = 0; k < self->output_ports[port]->size; ++k) {
            char buffer[CHANNEL_NAME_BYTES];
            fputc(',', file);
            csv_put_text(file, channel_name(self->output_ports[port], k, &buffer));
        }
    }
    fputc('\n', file);
    return fclose(file) == 0;
}

bool recorder_open(recorder *self, nt_engine *engine, const request *r, nt_failure *failure) {
    self->engine = engine;
    self->lossless = r->run.free_run;
    self->is_only_result = r->run.free_run && r->ticking.ticks == NOT_GIVEN && !r->ticking.input &&
                           !r->run.save && !r->run.rates && !r->run.report &&
                           !nt_stream_address(engine);
    if (!r->run.output && !r->run.spikes)
        return true;
    if (!find_ports(self, r, failure))
        return false;
    self->max_record_bytes =
        record_bytes(self, self->spike_info ? self->spike_info->size * self->spike_words : 0);
    self->capacity = nt_max_size(4 * self->max_record_bytes,
                                 nt_min_size(MAX_RECORDS * self->max_record_bytes, RING_BYTES));
    self->ring = nt_allocate(self->capacity + self->max_record_bytes, 1);
    if (!self->ring || !make_output_header(self))
        return nt_fail_memory(failure);
    return csv_file_open(&self->outputs, &r->run.output, self->output_header, r, engine, failure) &&
           csv_file_open(&self->spikes, &r->run.spikes, spike_header(self->spike_info), r, engine,
                         failure);
}

static record *record_at(const recorder *self, uint64_t position) {
    return (record *)(self->ring + position % self->capacity);
}

void recorder_take(recorder *self, uint64_t tick) {
    if (!self->ring)
        return;
    uint64_t taken = atomic_load_explicit(&self->taken, memory_order_relaxed);
    while (taken - atomic_load_explicit(&self->written, memory_order_acquire) >
           self->capacity - self->max_record_bytes) {
        if (!self->lossless) {
            ++self->dropped;
            return;
        }
        nt_nap(100 * NT_MICROSECOND_NS);
    }
    record *own = record_at(self, taken);
    *own = (record){tick, 0};
    if (self->spike_info) {
        const uint32_t *bits = nt_view(self->engine, self->spike_port);
        NT_FOR_EACH_SPIKE(found, self->spike_info, bits) {
            own->spikes[own->spike_words++] = found.neuron;
            for (size_t plane = 0; plane + 1 < self->spike_words; ++plane)
                own->spikes[own->spike_words++] = nt_spike_walk_steps(&found, plane);
        }
    }
    float *values = (float *)(own->spikes + own->spike_words);
    for (nt_port port = self->first_output; port < self->output_end;
         values += self->output_ports[port++]->size)
        nt_read(self->engine, port, values, self->output_ports[port]->size);
    atomic_store_explicit(&self->taken, taken + record_bytes(self, own->spike_words),
                          memory_order_release);
}

static void write_spike(const recorder *self, const char *tick, uint32_t neuron, size_t step) {
    FILE *file = self->spikes.file;
    fputs_unlocked(tick, file);
    fputc_unlocked(',', file);
    if (self->spike_info->streams > 1)
        fprintf(file, "%" PRId64 ",", self->first_trial + neuron / self->ids.count);
    csv_put_text(file, nt_names_text(&self->ids, neuron % self->ids.count));
    if (self->spike_info->steps)
        fprintf(file, ",%zu", step);
    fputc_unlocked('\n', file);
}

/* `words` are a neuron and its steps. */
static void write_neuron(const recorder *self, const char *tick, const uint32_t *words) {
    for (size_t plane = 0; plane + 1 < self->spike_words; ++plane) {
        for (uint32_t left = words[1 + plane]; left; left &= left - 1)
            write_spike(self, tick, words[0], 32 * plane + nt_lowest_bit(left));
    }
}

static void write_record(const recorder *self, const record *own) {
    char tick[24];
    snprintf(tick, sizeof tick, "%" PRIu64, own->tick);
    for (size_t i = 0; i < own->spike_words && csv_file_is_recording(&self->spikes);
         i += self->spike_words)
        write_neuron(self, tick, own->spikes + i);
    FILE *file = self->outputs.file;
    if (!csv_file_is_recording(&self->outputs))
        return;
    fputs(tick, file);
    const float *values = (const float *)(own->spikes + own->spike_words);
    for (size_t i = 0; i < self->value_count; ++i)
        fprintf(file, ",%.9g", (double)values[i]);
    fputc('\n', file);
}

static void begin_files(recorder *self) {
    csv_file_begin(&self->spikes);
    csv_file_begin(&self->outputs);
}

/* Returns whether any record was waiting. Flushing whenever none is lets another program follow the
 * file. */
static bool write_some(recorder *self) {
    uint64_t at = atomic_load_explicit(&self->written, memory_order_relaxed);
    const uint64_t end = atomic_load_explicit(&self->taken, memory_order_acquire);
    const bool waiting = at < end;
    if (waiting)
        begin_files(self);
    for (unsigned i = 0; at < end && i < RECORDS_AT_ONCE; ++i) {
        write_record(self, record_at(self, at));
        at += record_bytes(self, record_at(self, at)->spike_words);
        atomic_store_explicit(&self->written, at, memory_order_release);
    }
    if (!waiting && self->outputs.file)
        fflush(self->outputs.file);
    if (!waiting && self->spikes.file)
        fflush(self->spikes.file);
    return waiting;
}

static void tell_if_failed(recorder *self, const csv_file *f, bool was_recording) {
    if (!was_recording || csv_file_is_recording(f) || self->finished)
        return;
    if (self->is_only_result && !csv_file_is_recording(&self->outputs) &&
        !csv_file_is_recording(&self->spikes))
        nt_stop(self->engine);
    else
        console_say("%s\n  the run goes on without that recording\n", f->failure.message);
}

static void *write_all(void *user) {
    recorder *self = user;
    for (bool finished = false, wrote = true; wrote || !finished;) {
        if (!wrote)
            nt_nap(5 * NT_MILLISECOND_NS);
        const bool had_outputs = csv_file_is_recording(&self->outputs);
        const bool had_spikes = csv_file_is_recording(&self->spikes);
        finished = self->finished;
        wrote = write_some(self);
        tell_if_failed(self, &self->outputs, had_outputs);
        tell_if_failed(self, &self->spikes, had_spikes);
    }
    return NULL;
}

bool recorder_start(recorder *self, nt_failure *failure) {
    self->writing = self->ring && nt_thread_start(&self->thread, write_all, self, failure);
    return self->writing || !self->ring;
}

bool recorder_close(recorder *self, bool ran, nt_failure *failure) {
    self->outputs.hurried = self->spikes.hurried = !self->lossless;
    self->finished = true;
    if (self->writing)
        pthread_join(self->thread, NULL);
    if (ran)
        begin_files(self);
    bool spikes_whole = csv_file_close(&self->spikes, failure);
    bool outputs_whole = csv_file_close(&self->outputs, failure);
    free(self->output_header);
    free(self->ring);
    free(self->output_ports);
    nt_names_release(&self->ids);
    return spikes_whole && outputs_whole &&
           (!self->dropped || nt_fail(failure, NT_FAILED_SYSTEM,
                                      "%" PRIu64 " ticks were not recorded, because writing fell "
                                      "behind; use a faster disk, or --free-run",
                                      self->dropped));
}
