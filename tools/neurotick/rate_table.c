/* The counts, and their CSV. */
#include "tools/neurotick/rate_table.h"

#include <inttypes.h>
#include <stdlib.h>

#include "kernels/support/processor.h"
#include "runtime/ports/spike_view.h"

bool rate_table_open(rate_table *table, nt_engine *engine, const request *r, nt_failure *failure) {
    if (!r->run.rates)
        return true;
    table->csv.hurried = !r->run.free_run;
    table->port = nt_spikes(engine, r->run.spikes_from);
    if (table->port == NT_NO_PORT)
        return nt_fail(failure, NT_FAILED_ARGUMENT, "--rates, --spikes-from: %s",
                       nt_last_error(engine));
    table->counts = nt_allocate(nt_port_at(engine, table->port)->size, sizeof *table->counts);
    return table->counts ? csv_file_open(&table->csv, &r->run.rates, "neuron,spikes,rate_hz\n", r,
                                         engine, failure)
                         : nt_fail_memory(failure);
}

void rate_table_count(rate_table *table, nt_engine *engine) {
    if (!table->counts)
        return;
    const nt_port_info *info = nt_port_at(engine, table->port);
    const uint32_t *bits = nt_view(engine, table->port);
    NT_FOR_EACH_SPIKE(spike, info, bits) {
        table->counts[spike.neuron] += nt_count_bits(spike.steps);
    }
    ++table->ticks;
}

static void write_rows(const rate_table *table, const nt_engine *engine) {
    const nt_port_info *info = nt_port_at(engine, table->port);
    const double seconds =
        (double)table->ticks * (double)nt_describe(engine)->period_ns / NT_SECOND_NS;
    for (uint32_t neuron = 0; table->ticks && neuron < info->size; ++neuron) {
        csv_put_text(table->csv.file, nt_neuron_id(engine, info->node, neuron));
        fprintf(table->csv.file, ",%" PRIu64 ",%.9g\n", table->counts[neuron],
                (double)table->counts[neuron] / seconds);
    }
}

bool rate_table_close(rate_table *table, const nt_engine *engine, bool ran, nt_failure *failure) {
    if ((ran || table->ticks) && csv_file_begin(&table->csv))
        write_rows(table, engine);
    free(table->counts);
    return csv_file_close(&table->csv, failure);
}
