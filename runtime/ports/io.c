/* Writes inputs through their guards, and counts what the guards changed. */
#include "runtime/ports/io.h"

#include "runtime/ports/index_guard.h"

static void count_skipped(nt_io *io, size_t skipped) {
    nt_io_clock(io)->flags |= skipped ? NT_INPUT_REPLACED : 0U;
    nt_counter_add(&io->statistics->skipped_indices, skipped);
}

void nt_io_write_indices(nt_io *io, nt_port port, size_t stream, const uint32_t *indices,
                         size_t count) {
    nt_port_entry *list = &io->table->ports[port];
    float *held = (float *)(io->table->held + list->offset) + stream * list->guard.input->size;
    nt_port_hold(io->table, list);
    count_skipped(io, nt_index_guard_write_list(list->guard.input, indices, count, held));
    nt_input_guard_note_reading(&list->guard, stream, nt_io_clock(io)->tick);
}

/* Every place of a list is written, so its old values are not needed. */
static void write_lists(nt_io *io, nt_port_entry *list, const float *values, nt_write_kind kind) {
    const nt_frame next = io->table->next_frame;
    list->in_frame = next.inputs;
    float *to = (float *)((next.inputs ? next.inputs : io->table->held) + list->offset);
    count_skipped(
        io, nt_index_guard_write(list->guard.input, list->info->size, values, to, next.across_bus));
    nt_input_guard_note_write(&list->guard, kind, nt_io_clock(io)->tick);
}

void nt_io_write(nt_io *io, nt_port port, const float *values, nt_write_kind kind) {
    nt_port_entry *input = &io->table->ports[port];
    nt_input_guard *guard = &input->guard;
    nt_clock *clock = nt_io_clock(io);
    float *held = (float *)(io->table->held + input->offset);
    if (input->info->indices) {
        write_lists(io, input, values, kind);
        return;
    }
    const nt_input_stats before = guard->stats;
    nt_input_guard_write(guard, nt_port_in_model_order(input, values), held, kind, clock->tick);
    const uint64_t saturated = guard->stats.saturated_values - before.saturated_values;
    const uint64_t replaced = saturated + guard->stats.refused_values - before.refused_values;
    if (replaced) {
        clock->flags |= NT_INPUT_REPLACED;
        nt_counter_add(&io->statistics->replaced_inputs, replaced);
        nt_counter_add(&io->statistics->saturated_inputs, saturated);
    }
}

void nt_io_release(nt_io *io) {
    nt_port_table_free(io->table);
    nt_port_catalog_release(&io->catalog);
}
