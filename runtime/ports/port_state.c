/* Resets what a port table remembers from tick to tick, and hands that on to the next table. */
#include <math.h>
#include <string.h>

#include "kernels/support/processor.h"
#include "runtime/ports/port_table.h"
#include "runtime/ports/spike_view.h"

static float *held_by(const nt_port_table *table, const nt_port_entry *port) {
    return (float *)(table->held + port->offset);
}

void nt_port_hold(nt_port_table *table, nt_port_entry *list) {
    if (list->in_frame)
        memcpy(held_by(table, list), list->in_frame + list->offset,
               list->info->size * sizeof(float));
    list->in_frame = NULL;
}

void nt_port_table_unpack(nt_port_table *table) {
    for (size_t i = 0; i < table->file->model.input_count; ++i) {
        nt_port_hold(table, table->inputs[i]);
        nt_sensor_unpack(&table->inputs[i]->guard.sensor);
    }
    table->next_frame = (nt_frame){0};
}

static void clear_input(nt_port_table *table, nt_port_entry *port) {
    const nt_model_input *input = port->guard.input;
    const size_t count = port->info->size;
    float *values = held_by(table, port);
    for (size_t k = 0; k < input->size; ++k)
        values[k] = nt_input_idle_value(input, k);
    for (size_t done = input->size; done < count; done *= 2)
        memcpy(values + done, values, nt_min_size(done, count - done) * sizeof *values);
    port->in_frame = NULL;
}

void nt_port_table_clear_inputs(nt_port_table *table, bool levels_too) {
    const nt_model *model = &table->file->model;
    for (size_t i = 0; i < model->input_count; ++i) {
        if (levels_too || model->inputs[i].hold != NT_HOLD_LEVEL)
            clear_input(table, table->inputs[i]);
    }
}

static void vet_inputs(nt_port_table *table) {
    for (size_t i = 0; i < table->file->model.input_count; ++i)
        nt_input_guard_vet(&table->inputs[i]->guard, held_by(table, table->inputs[i]));
}

static void reset_guards(nt_port_table *table, bool loading) {
    const nt_model *model = &table->file->model;
    for (size_t i = 0; i < model->input_count; ++i)
        nt_sensor_reset(&table->inputs[i]->guard.sensor, loading);
    for (size_t i = 0; i < model->output_count; ++i) {
        nt_port_entry *port = table->outputs[i];
        nt_output_guard_reset(&port->output_guard);
        for (size_t k = 0; port->fed_back && k < port->info->size; ++k)
            port->fed_back[k] = NAN;
    }
}

void nt_port_table_begin_load(nt_port_table *table) {
    nt_port_table_unpack(table);
    reset_guards(table, true);
}

void nt_port_table_end_load(nt_port_table *table) {
    const nt_float_mode host_mode = nt_float_mode_swap(NT_FLOAT_EXACT);
    vet_inputs(table);
    for (size_t i = 0; i < table->file->model.output_count; ++i) {
        const nt_port_entry *input = table->outputs[i]->fallback;
        nt_output_guard *guard = &table->outputs[i]->output_guard;
        for (size_t stream = 0; input && !guard->has_sent && stream < guard->streams; ++stream) {
            const size_t first = stream * guard->size;
            if (nt_sensor_is_written(&input->guard.sensor, stream) &&
                (!guard->ramp || isfinite(guard->ramp[first])))
                nt_output_guard_follow(guard, stream, held_by(table, input) + first, input->order,
                                       true);
        }
    }
    nt_float_mode_swap(host_mode);
}

void nt_port_follow_pose(nt_port_entry *output, const char *inputs) {
    const nt_port_entry *input = output->fallback;
    nt_output_guard *guard = &output->output_guard;
    const float *pose = (const float *)(inputs + input->offset);
    for (size_t stream = 0; stream < guard->streams; ++stream, pose += guard->size) {
        if (input->guard.sensor.first_reading[stream] <= ((const nt_clock *)inputs)->tick)
            nt_output_guard_follow(guard, stream, pose, input->order, false);
    }
}

void nt_port_table_reset(nt_port_table *table) {
    const nt_model *model = &table->file->model;
    nt_clock *clock = (nt_clock *)table->held;
    clock->tick = clock->flags = 0;
    for (size_t stream = 0; stream < model->batch; ++stream)
        nt_clock_streams(clock)[stream] = (nt_stream_clock){0, NT_OLDEST};
    nt_port_table_clear_inputs(table, true);
    reset_guards(table, false);
}

/* A new stream starts afresh, and a lost one takes its clock with it. */
static void carry_clock(nt_port_table *table, const nt_port_table *old) {
    const size_t streams = nt_min_size(table->file->model.batch, old->file->model.batch);
    memcpy(table->held, old->held, sizeof(nt_clock) + streams * sizeof(nt_stream_clock));
}

/* The values go from the old model's order to the host's, and then to the new model's. `reordered`
 * is scratch, also in the old table. */
static void carry_input(float *to, const nt_port_entry *port, const float *from,
                        const nt_port_entry *old) {
    const size_t size = port->info->size;
    const size_t channels = nt_port_channels(port->info);
    for (size_t first = 0; old->order && first < size; first += channels) {
        for (size_t k = 0; k < channels; ++k)
            old->reordered[first + old->order[k]] = from[first + k];
    }
    memcpy(to, nt_port_in_model_order(port, old->order ? old->reordered : from), size * sizeof *to);
}

static void carry_output(nt_port_table *table, nt_port_entry *port, const nt_port_entry *old,
                         const char *outputs, bool fades) {
    /* A load or a reset leaves no `outputs`, but what was sent before still counts for a rate. */
    const void *latest = outputs ? nt_port_view(old, outputs) : old->sent;
    if (latest)
        memcpy(table->shown + port->offset, latest,
               nt_element_bytes((nt_element)port->info->type, port->info->size));
    if (latest && port->info->steps)
        nt_spike_view_copy_steps(port->info, (uint32_t *)(table->shown + port->offset), latest);
    if (port->kind != NT_PORT_OUTPUT)
        return;
    if (port->fed_back && (old->fed_back || outputs))
        memcpy(port->fed_back, old->fed_back ? old->fed_back : latest,
               port->info->size * sizeof(float));
    nt_output_guard *guard = &port->output_guard;
    nt_output_guard_carry(guard, &old->output_guard, latest);
    if (latest)
        port->sent = guard->size ? nt_output_guard_show(guard, latest)
                                 : (const float *)(table->shown + port->offset);
    if (outputs && fades)
        nt_output_guard_fade(guard, latest);
}

/* An output with a rate has a start of its own. */
static void start_output(nt_port_entry *port, bool fades) {
    port->sent = nt_output_guard_show(&port->output_guard, NULL);
    if (fades && !port->output_guard.ramp)
        nt_output_guard_fade(&port->output_guard, NULL);
}

/* A rate counts from what each channel last sent, even if an edit has renamed the channels. */
static bool keeps_rate(const nt_port_entry *port, const nt_port_entry *old) {
    return port->output_guard.ramp && old->info->kind == NT_PORT_OUTPUT &&
           old->info->size == port->info->size && old->info->streams == port->info->streams;
}

void nt_port_table_carry(nt_port_table *table, const nt_port_table *old, const char *outputs,
                         bool fades) {
    const nt_float_mode host_mode = nt_float_mode_swap(NT_FLOAT_EXACT);
    carry_clock(table, old);
    for (size_t i = 0; i < table->count; ++i) {
        nt_port_entry *port = &table->ports[i];
        const bool goes_on =
            port->continues || (i < old->count && keeps_rate(port, &old->ports[i]));
        if (!goes_on || port->info->kind == NT_PORT_GONE) {
            if (outputs && port->info->kind == NT_PORT_OUTPUT)
                start_output(port, fades);
            continue;
        }
        const nt_port_entry *before = &old->ports[i];
        port->bound = before->bound;
        if (port->kind != NT_PORT_INPUT) {
            carry_output(table, port, before, outputs, fades);
            continue;
        }
        carry_input(held_by(table, port), port, held_by(old, before), before);
        nt_sensor_carry(&port->guard.sensor, &before->guard.sensor,
                        ((const nt_clock *)old->held)->tick);
        port->guard.stats = before->guard.stats;
    }
    vet_inputs(table);
    nt_float_mode_swap(host_mode);
}
