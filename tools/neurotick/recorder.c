/* The recorder's ring and its two CSV formats. */
#include "tools/neurotick/recorder.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/support/memory.h"
#include "kernels/support/processor.h"
#include "tools/neurotick/input_log.h"
#include "tools/neurotick/overwrite.h"

#define RING_BYTES ((size_t)32 << 20)
#define MOST_RECORDS 16384
#define RECORDS_AT_ONCE 64

static void put_field(FILE *file, const char *text) {
    size_t length = strlen(text);
    if (!strpbrk(text, ",\"\r\n") && (!length || (text[0] != ' ' && text[length - 1] != ' '))) {
        fputs_unlocked(text, file);
        return;
    }
    fputc('"', file);
    for (; *text; ++text) {
        if (*text == '"')
            fputc('"', file);
        fputc(*text, file);
    }
    fputc('"', file);
}

static bool open_file(const recorder *rec, recorded_file *f, const char *const *field,
                      const request *r, nt_failure *failure) {
    const char *path = *field;
    if (!path)
        return true;
    if (!check_overwrite(r, field, rec->engine, failure))
        return false;
    f->path = path;
    f->file = fopen(path, "we");
    return f->file ||
           nt_fail(failure, NT_FAILED_SYSTEM, "%s: cannot be written: %s", path, strerror(errno));
}

static bool find_ports(recorder *rec, const request *r, nt_failure *failure) {
    nt_port count = 0;
    while (nt_port_at(rec->engine, count))
        ++count;
    rec->output_ports = nt_allocate((size_t)count, sizeof(nt_port_info *));
    if (!rec->output_ports)
        return nt_fail_memory(failure);
    rec->record_bytes = sizeof(uint64_t);
    for (nt_port port = 0; r->output && port < count; ++port) {
        const nt_port_info *info = nt_port_at(rec->engine, port);
        if (info->kind != NT_PORT_OUTPUT)
            continue;
        rec->first_output = rec->output_end ? rec->first_output : port;
        rec->output_end = port + 1;
        rec->output_ports[nt_output(rec->engine, info->name)] = info;
        rec->record_bytes += info->size * sizeof(float);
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
    rec->spike_words = nt_divide_up(spikes->size, 32);
    rec->record_bytes += rec->spike_words * sizeof(uint32_t);
    return true;
}

static void write_headers(const recorder *rec) {
    if (rec->spikes.file)
        fputs("tick,neuron\n", rec->spikes.file);
    FILE *file = rec->outputs.file;
    if (!file)
        return;
    fputs("tick", file);
    for (nt_port port = rec->first_output; port < rec->output_end; ++port) {
        for (size_t k = 0; k < rec->output_ports[port]->size; ++k) {
            char buffer[CHANNEL_NAME_BYTES];
            fputc(',', file);
            put_field(file, channel_name(rec->output_ports[port], k, &buffer));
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
    rec->record_bytes = nt_round_up(rec->record_bytes, sizeof(uint64_t));
    rec->capacity = nt_max_size(16, nt_min_size(MOST_RECORDS, RING_BYTES / rec->record_bytes));
    rec->ring = nt_allocate(rec->capacity, rec->record_bytes);
    if (!rec->ring)
        return nt_fail_memory(failure);
    if (!open_file(rec, &rec->outputs, &r->output, r, failure) ||
        !open_file(rec, &rec->spikes, &r->spikes, r, failure))
        return false;
    write_headers(rec);
    return true;
}

static uint64_t *record_at(const recorder *rec, uint64_t number) {
    return (uint64_t *)(rec->ring + number % rec->capacity * rec->record_bytes);
}

void recorder_take(recorder *rec, uint64_t tick) {
    if (!rec->ring)
        return;
    uint64_t taken = atomic_load_explicit(&rec->taken, memory_order_relaxed);
    while (taken - atomic_load_explicit(&rec->written, memory_order_acquire) == rec->capacity) {
        if (!rec->lossless) {
            ++rec->dropped;
            return;
        }
        nanosleep(&(struct timespec){.tv_nsec = 100 * NT_MICROSECOND_NS}, NULL);
    }
    uint64_t *record = record_at(rec, taken);
    *record = tick;
    uint32_t *bits = (uint32_t *)(record + 1);
    if (rec->spike_words)
        memcpy(bits, nt_view(rec->engine, rec->spike_port), rec->spike_words * sizeof *bits);
    float *values = (float *)(bits + rec->spike_words);
    for (nt_port port = rec->first_output; port < rec->output_end;
         values += rec->output_ports[port++]->size)
        nt_read(rec->engine, port, values, rec->output_ports[port]->size);
    atomic_store_explicit(&rec->taken, taken + 1, memory_order_release);
}

static void write_record(const recorder *rec, const uint64_t *record) {
    char tick[24];
    snprintf(tick, sizeof tick, "%" PRIu64, *record);
    const uint32_t *bits = (const uint32_t *)(record + 1);
    for (uint32_t word = 0; word < rec->spike_words; ++word) {
        for (uint32_t left = bits[word]; left; left &= left - 1) {
            fputs_unlocked(tick, rec->spikes.file);
            fputc_unlocked(',', rec->spikes.file);
            put_field(rec->spikes.file,
                      nt_names_text(&rec->ids, 32 * word + (uint32_t)__builtin_ctz(left)));
            fputc_unlocked('\n', rec->spikes.file);
        }
    }
    FILE *file = rec->outputs.file;
    if (!file)
        return;
    fputs(tick, file);
    const float *value = (const float *)(bits + rec->spike_words);
    for (nt_port port = rec->first_output; port < rec->output_end; ++port) {
        for (size_t k = 0; k < rec->output_ports[port]->size; ++k)
            fprintf(file, ",%.9g", (double)*value++);
    }
    fputc('\n', file);
}

/* Flushing whenever the ring runs empty lets another program follow the file. */
static bool check_file(recorded_file *f, bool flush) {
    if (f->file && !f->error && (ferror(f->file) || (flush && fflush(f->file) != 0)))
        f->error = errno ? errno : EIO;
    return !f->error;
}

bool recorder_write(recorder *rec) {
    uint64_t first = atomic_load_explicit(&rec->written, memory_order_relaxed);
    uint64_t waiting = atomic_load_explicit(&rec->taken, memory_order_acquire) - first;
    for (uint64_t i = 0; i < waiting && i < RECORDS_AT_ONCE; ++i) {
        write_record(rec, record_at(rec, first + i));
        atomic_store_explicit(&rec->written, first + i + 1, memory_order_release);
    }
    if (!check_file(&rec->outputs, !waiting) || !check_file(&rec->spikes, !waiting))
        nt_stop(rec->engine);
    return waiting;
}

static bool close_file(recorded_file *f, nt_failure *failure) {
    if (f->file && fclose(f->file) != 0 && !f->error)
        f->error = errno;
    return !f->error || nt_fail(failure, NT_FAILED_SYSTEM, "%s: cannot be written: %s", f->path,
                                strerror(f->error));
}

bool recorder_close(recorder *rec, nt_failure *failure) {
    bool spikes_whole = close_file(&rec->spikes, failure);
    bool outputs_whole = close_file(&rec->outputs, failure);
    free(rec->ring);
    free(rec->output_ports);
    nt_names_release(&rec->ids);
    return spikes_whole && outputs_whole &&
           (!rec->dropped || nt_fail(failure, NT_FAILED_SYSTEM,
                                     "%" PRIu64 " ticks were not recorded, because writing fell "
                                     "behind; use a faster disk, or --free-run",
                                     rec->dropped));
}
