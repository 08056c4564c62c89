/* The counts, and their CSV. */
#include "tools/neurotick/rate_table.h"

#include <inttypes.h>
#include <stdlib.h>

#include "kernels/support/processor.h"
#include "runtime/ports/spike_view.h"
#include "tools/neurotick/first_trial.h"

bool rate_table_open(rate_table *table, nt_engine *engine, const request *r, nt_failure *failure) {
    if (!r->run.rates)
        return true;
    table->csv.hurried = !r->run.free_run;
    table->port = nt_spikes(engine, r->run.spikes_from);
    if (table->port == NT_NO_PORT)
        return nt_fail(failure, NT_FAILED_ARGUMENT, "--rates, --spikes-from: %s",
                       nt_last_error(engine));
    const nt_port_info *info = nt_port_at(engine, table->port);
    table->counts = nt_allocate(info->size, sizeof *table->counts);
    if (!table->counts)
        return nt_fail_memory(failure);
    table->first_trial = first_trial(engine, info->node);
    const char *header =
        info->streams > 1 ? "trial,neuron,spikes,rate_hz\n" : "neuron,spikes,rate_hz\n";
    return csv_file_open(&table->csv, &r->run.rates, header, r, engine, failure);
}

void rate_table_count(rate_table *table, nt_engine *engine) {
    if (!table->counts)
        return;
    const nt_port_info *info = nt_port_at(engine, table->port);
    const uint32_t *bits = nt_view(engine, table->port);
    NT_FOR_EACH_SPIKE(spike, info, bits) {
        for (size_t plane = 0; plane < nt_spike_view_planes(info); ++plane)
            table->counts[spike.neuron] += nt_count_bits(nt_spike_walk_steps(&spike, plane));
    }
    ++table->ticks;
}

static void write_rows(const rate_table *table, const nt_engine *engine) {
    const nt_port_info *info = nt_port_at(engine, table->port);
    const double seconds =
        (double)table->ticks * (double)nt_describe(engine)->period_ns / NT_SECOND_NS;
    const size_t neurons = info->size / info->streams;
    for (size_t i = 0; table->ticks && i < info->size; ++i) {
        if (info->streams > 1)
            fprintf(table->csv.file, "%" PRId64 ",", table->first_trial + (int64_t)(i / neurons));
        csv_put_text(table->csv.file, nt_neuron_id(engine, info->node, (uint32_t)(i % neurons)));
        fprintf(table->csv.file, ",%" PRIu64 ",%.9g\n", table->counts[i],
                (double)table->counts[i] / seconds);
    }
}

bool rate_table_close(rate_table *table, const nt_engine *engine, bool ran, nt_failure *failure) {
    if ((ran || table->ticks) && csv_file_begin(&table->csv))
        write_rows(table, engine);
    free(table->counts);
    return csv_file_close(&table->csv, failure);
}
