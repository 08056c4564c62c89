/* Lays out the outputs of a frame: the model's outputs, their spreads, spikes and taps. */
#include "graphs/plan/exports.h"

#include <string.h>

#include "graphs/model/suggest.h"
#include "graphs/plan/channel_names.h"
#include "graphs/plan/describe.h"

static nt_export *add_export(nt_plan *plan, const char *name, nt_export_kind kind,
                             nt_failure *failure) {
    nt_export *export = nt_pool_take(&plan->pool, 1, sizeof *export);
    const char *own_name = nt_pool_text(&plan->pool, name, strlen(name));
    if (!export || !own_name) {
        (void)nt_fail_memory(failure);
        return NULL;
    }
    *export = (nt_export){.name = own_name, .kind = kind};
    NT_APPEND_LAST(plan->exports, plan->last_of.export, next, export);
    return export;
}

static nt_export *export_signal(nt_plan *plan, const char *name, nt_export_kind kind,
                                nt_signal *signal, nt_failure *failure) {
    nt_export *export = add_export(plan, name, kind, failure);
    if (!export)
        return NULL;
    export->count = (size_t)signal->size * plan->model->batch;
    if (!signal->published)
        signal->output_offset = nt_plan_frame_space(
            plan, signal->steps ? nt_steps_end(export->count, signal->steps) * sizeof(uint32_t)
                                : signal->bytes);
    signal->published = true;
    export->signal = signal;
    export->element = signal->element;
    export->offset = signal->output_offset;
    return export;
}

static nt_export *export_tensor(nt_plan *plan, const nt_tensor *tensor, nt_failure *failure) {
    nt_export *export = add_export(plan, tensor->name, NT_EXPORT_TAP, failure);
    if (!export)
        return NULL;
    export->tensor = tensor;
    export->element = tensor->element;
    export->count = tensor->count;
    export->offset = nt_plan_frame_space(plan, tensor->bytes);
    return export;
}

const nt_export *nt_plan_tap(nt_plan *plan, const char *name, const nt_place *place,
                             nt_failure *failure) {
    for (const nt_export *export = plan->exports; export; export = export->next) {
        const bool tapped = export->kind == NT_EXPORT_SPIKES || export->kind == NT_EXPORT_TAP;
        if (tapped && strcmp(export->name, name) == 0)
            return export;
    }
    nt_signal *signal = nt_plan_find_signal(plan, name);
    if (signal)
        return export_signal(plan, name, NT_EXPORT_TAP, signal, failure);
    const nt_tensor *tensor = nt_plan_find_tensor(plan, name);
    if (tensor && tensor->flags & NT_TENSOR_OF_JOB) {
        nt_failure_set(failure, place ? NT_FAILED_MODEL : NT_FAILED_ARGUMENT, place,
                       "'%s' is written beside the ticks, since updates have a 'delay', so it "
                       "cannot be tapped",
                       name);
        return NULL;
    }
    if (tensor)
        return export_tensor(plan, tensor, failure);

    nt_suggestion suggestion = {.unknown = name};
    for (tensor = plan->tensors; tensor; tensor = tensor->next)
        nt_suggestion_offer(&suggestion, tensor->name);
    for (signal = plan->signals; signal; signal = signal->next)
        nt_suggestion_offer(&suggestion, signal->name);
    nt_failure_set(failure, place ? NT_FAILED_MODEL : NT_FAILED_ARGUMENT, place,
                   "there is no tensor or port '%s' to tap", name);
    nt_suggestion_append(&suggestion, failure);
    return NULL;
}

/* The port `spread` of the node that an output shows. */
static nt_signal *default_spread(nt_plan *plan, const nt_model_output *output,
                                 const nt_signal *shown, nt_failure *failure) {
    const char *owner = shown->node ? shown->node->name : shown->name;
    const char *name = nt_pool_format(&plan->pool, "%s.spread", owner);
    if (!name) {
        (void)nt_fail_memory(failure);
        return NULL;
    }
    const nt_value source = {.text = name, .place = output->max_spread->place};
    if (nt_plan_find_signal(plan, name))
        return nt_plan_source(plan, &source, failure);
    nt_failure_set(failure, NT_FAILED_MODEL, &source.place,
                   "output '%s' has a 'max_spread', but '%s' has no port 'spread'; give the output "
                   "a 'spread' that names one",
                   output->name, owner);
    return NULL;
}

static bool export_spread(nt_plan *plan, const nt_model_output *output, nt_export *export,
                          nt_failure *failure) {
    const nt_signal *shown = export->signal;
    const bool named = output->spread->given;
    nt_signal *spread = named ? nt_plan_source(plan, output->spread, failure)
                              : default_spread(plan, output, shown, failure);
    if (!spread)
        return false;
    if (spread->size != 1 && spread->size != shown->size)
        return nt_fail_model(failure, named ? &output->spread->place : &output->max_spread->place,
                             "'%s' has %u channels, and the 'spread' of output '%s' needs one, or "
                             "one for each of its %u",
                             spread->name, spread->size, output->name, shown->size);
    export->spread = export_signal(plan, spread->name, NT_EXPORT_SPREAD, spread, failure);
    return export->spread;
}

static bool export_output(nt_plan *plan, const nt_model_output *output, nt_failure *failure) {
    nt_signal *signal = nt_plan_source(plan, output->source, failure);
    if (!signal)
        return false;
    if (output->columns && output->column_count != signal->size) {
        return nt_fail_model(failure, &output->source->place,
                             "output '%s' names %zu columns, but '%s' has %u channels",
                             output->name, output->column_count, signal->name, signal->size);
    }
    nt_signal sent = {
        .name = output->name, .live = &sent, .size = signal->size, .names = output->columns};
    if (!nt_signals_check_order(&sent, signal, &output->source->place, failure))
        return false;
    nt_export *export = export_signal(plan, output->name, NT_EXPORT_OUTPUT, signal, failure);
    if (!export)
        return false;
    export->columns = output->columns;
    return !output->max_spread->given || export_spread(plan, output, export, failure);
}

bool nt_plan_export(nt_plan *plan, nt_failure *failure) {
    const nt_model *model = plan->model;
    for (size_t i = 0; i < model->output_count; ++i) {
        if (!export_output(plan, &model->outputs[i], failure))
            return false;
    }
    for (nt_signal *signal = plan->signals; signal; signal = signal->next) {
        if (signal->element == NT_ELEMENT_BIT &&
            !export_signal(plan, signal->name, NT_EXPORT_SPIKES, signal, failure))
            return false;
    }
    for (size_t i = 0; i < model->tap_count; ++i) {
        if (!nt_plan_tap(plan, model->taps[i].text, &model->taps[i].place, failure))
            return false;
    }
    return true;
}
