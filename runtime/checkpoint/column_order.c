/* Writes and checks the notes that name a port's channels, each as a JSON list. docs/checkpoints.md
 * has the keys. */
#include "runtime/checkpoint/column_order.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/formats/json.h"

#define LABELS_KEY "labels:"
#define COLUMNS_KEY "columns:"

static bool keeps_order(const nt_node *node) {
    return !(node->op->can & (NT_OP_MIXES_CHANNELS | NT_OP_OWN_CHANNELS)) && !node->traits.picks;
}

/* What a node passes on channel by channel, such as a scale's source; or NULL. */
static const nt_signal *passed_on(const nt_signal *signal) {
    const nt_node *node = signal->node;
    if (!node || !keeps_order(node) || !node->edges || node->edges->next)
        return NULL;
    return node->edges->signal->size == signal->size ? node->edges->signal : NULL;
}

static const nt_signal *origin_of(const nt_signal *signal) {
    while (passed_on(signal))
        signal = passed_on(signal);
    return signal;
}

static const nt_model_input *input_of(const nt_plan *plan, const nt_signal *signal) {
    const nt_model_input *input = plan->model->inputs;
    while (strcmp(input->name, signal->name) != 0)
        ++input;
    return input;
}

static bool append_columns(json_t *names, const char *const *columns, size_t count) {
    int failed = 0;
    for (size_t i = 0; i < count; ++i)
        failed |= json_array_append_new(names, nt_json_text(columns[i]));
    return !failed;
}

/* Appends the names of the input channels that a signal is made of. False when out of memory. */
static bool append_channels(json_t *names, const nt_plan *plan, const nt_signal *signal) {
    signal = origin_of(signal);
    if (!signal->node) {
        const char *const *columns = input_of(plan, signal)->columns;
        if (columns)
            return append_columns(names, columns, signal->size);
        int failed = 0;
        for (uint32_t i = 0; i < signal->size; ++i)
            failed |= json_array_append_new(names, signal->size == 1
                                                       ? json_string(signal->name)
                                                       : json_sprintf("%s.%u", signal->name, i));
        return !failed;
    }
    size_t joined = 0;
    for (const nt_edge *edge = signal->node->edges; edge; edge = edge->next)
        joined += edge->signal->size;
    const bool joins = keeps_order(signal->node) && joined == signal->size;
    bool appended = true;
    for (const nt_edge *edge = signal->node->edges; joins && edge; edge = edge->next)
        appended &= append_channels(names, plan, edge->signal);
    return appended;
}

/* Takes `names` over. Ports that show an input as it is have nothing learned in them. */
static bool add_note(json_t *notes, const char *prefix, const nt_signal *port, json_t *names) {
    port = origin_of(port);
    json_t *key = json_sprintf("%s%s", prefix, port->name);
    const bool wanted = port->node && json_array_size(names) == port->size && port->size > 1;
    const bool added =
        key && (!wanted || json_object_set(notes, json_string_value(key), names) == 0);
    json_decref(key);
    json_decref(names);
    return added;
}

/* An object with a list for each key, or NULL when out of memory. */
static json_t *list_orders(const nt_plan *plan) {
    json_t *notes = json_object();
    bool listed = notes;
    for (size_t i = 0; listed && i < plan->learner_count; ++i) {
        const nt_learner *learner = &plan->learners[i];
        if (!learner->labels)
            continue;
        json_t *names = json_array();
        listed = append_channels(names, plan, learner->labels->live);
        listed &= add_note(notes, LABELS_KEY, learner->output->live, names);
    }
    for (const nt_export *export = plan->exports; listed && export; export = export->next) {
        if (!export->columns)
            continue;
        json_t *names = json_array();
        listed = append_columns(names, export->columns, export->signal->size);
        listed &= add_note(notes, COLUMNS_KEY, export->signal, names);
    }
    if (listed)
        return notes;
    json_decref(notes);
    return NULL;
}

static const char *text_of(const json_t *names, nt_pool *pool) {
    const size_t length = json_dumpb(names, NULL, 0, JSON_COMPACT);
    char *text = length ? nt_pool_take(pool, length + 1, 1) : NULL;
    return text && json_dumpb(names, text, length, JSON_COMPACT) == length ? text : NULL;
}

bool nt_column_order_note(nt_snapshot *snapshot, const nt_plan *plan) {
    nt_safetensors *contents = &snapshot->contents;
    json_t *orders = list_orders(plan);
    contents->notes = nt_pool_take(&snapshot->pool, json_object_size(orders), sizeof(nt_note));
    bool noted = orders && contents->notes;
    for (void *at = json_object_iter(orders); noted && at; at = json_object_iter_next(orders, at)) {
        nt_note *note = &contents->notes[contents->note_count++];
        *note = (nt_note){nt_pool_format(&snapshot->pool, "%s", json_object_iter_key(at)),
                          text_of(json_object_iter_value(at), &snapshot->pool)};
        noted = note->key && note->text;
    }
    json_decref(orders);
    return noted;
}

bool nt_column_order_is_note(const char *key) {
    return strncmp(key, LABELS_KEY, strlen(LABELS_KEY)) == 0 ||
           strncmp(key, COLUMNS_KEY, strlen(COLUMNS_KEY)) == 0;
}

/* The first of our names that the saved list has in another place, or NULL. */
static const char *find_moved(const json_t *ours, const json_t *saved) {
    for (size_t i = 0; i < json_array_size(ours); ++i) {
        const json_t *name = json_array_get(ours, i);
        if (json_equal(name, json_array_get(saved, i)))
            continue;
        for (size_t k = 0; k < json_array_size(saved); ++k) {
            if (json_equal(name, json_array_get(saved, k)))
                return json_string_value(name);
        }
    }
    return NULL;
}

/* If the file has only one of the two notes for a port, that note names its channels. */
static const char *find_note(const nt_safetensors *contents, const char *key, const char *port) {
    const char *text = nt_safetensors_note(contents, "", key);
    text = text ? text : nt_safetensors_note(contents, LABELS_KEY, port);
    return text ? text : nt_safetensors_note(contents, COLUMNS_KEY, port);
}

static bool check_notes(const nt_snapshot *file, const nt_plan *plan, const char *path,
                        const nt_place *place, nt_failure *failure) {
    json_t *orders = list_orders(plan);
    bool same = orders || nt_fail_memory(failure);
    for (void *at = json_object_iter(orders); same && at; at = json_object_iter_next(orders, at)) {
        const char *key = json_object_iter_key(at);
        const char *port = strchr(key, ':') + 1;
        const char *text = find_note(&file->contents, key, port);
        json_t *saved = text ? json_loads(text, 0, NULL) : NULL;
        const char *moved = find_moved(json_object_iter_value(at), saved);
        same = !moved || nt_fail_at(failure, NT_FAILED_DATA, place,
                                    "%s has the channels of '%s' as %.300s, and the model has "
                                    "'%.100s' in another place; list the columns in that order",
                                    path, port, text, moved);
        json_decref(saved);
    }
    json_decref(orders);
    return same;
}

static bool feeds(const nt_signal *input, const nt_signal *signal) {
    bool found = signal == input;
    for (const nt_edge *edge = signal->node ? signal->node->edges : NULL; edge && !found;
         edge = edge->next)
        found = !(signal->node->op->can & NT_OP_MIXES_CHANNELS) && feeds(input, edge->signal);
    return found;
}

static bool gives_labels(const nt_plan *plan, const nt_signal *input) {
    bool gives = input_of(plan, input)->hold == NT_HOLD_TARGET;
    for (size_t i = 0; i < plan->learner_count; ++i)
        gives |= plan->learners[i].labels && feeds(input, plan->learners[i].labels->live);
    return gives;
}

/* With no note of its labels, a checkpoint still has the fingerprint of each input's columns. */
static bool check_label_inputs(const nt_snapshot *file, const nt_plan *plan, const char *path,
                               const nt_place *place, nt_failure *failure) {
    for (size_t i = 0; i < file->contents.note_count; ++i) {
        if (strncmp(file->contents.notes[i].key, LABELS_KEY, strlen(LABELS_KEY)) == 0 &&
            plan->update_every)
            return true;
    }
    for (size_t i = 0; i < file->contents.tensor_count; ++i) {
        const nt_stored_tensor *saved = &file->contents.tensors[i];
        const nt_signal *input = strncmp(saved->name, "input:", 6) == 0
                                     ? nt_plan_find_signal(plan, saved->name + 6)
                                     : NULL;
        if (!input || input->node || saved->shape[1] != input->size ||
            file->kept[i].fingerprint == input->fingerprint)
            continue;
        if (input_of(plan, input)->columns && gives_labels(plan, input))
            return nt_fail_at(failure, NT_FAILED_DATA, place,
                              "%s was trained with other columns in '%s', or another order of "
                              "them; list them as they were",
                              path, input->name);
    }
    return true;
}

bool nt_column_order_check(const nt_snapshot *file, const nt_plan *plan, const char *path,
                           const nt_place *place, nt_failure *failure) {
    return !file->kept || (check_notes(file, plan, path, place, failure) &&
                           check_label_inputs(file, plan, path, place, failure));
}
