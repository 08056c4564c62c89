/* Finds each node's op, and reads its keys with durations that count the node's own runs. */
#include "runtime/config/nodes.h"

#include <stdio.h>
#include <string.h>

#include "graphs/model/suggest.h"
#include "graphs/plan/op.h"
#include "graphs/registry/registry.h"
#include "runtime/config/ports.h"

#define MAX_SECTIONS 16 /* of one kind of learner */

typedef struct node_record {
    nt_value names, every;
} node_record;

static const nt_key node_keys[] = {
    {NT_KEY(node_record, names, NT_KEY_TEXT), .flags = NT_KEY_LIST,
     .help = "Names for the channels of its main port. By default, those that its op passes on."},
    {NT_KEY(node_record, every, NT_KEY_TICKS), .flags = NT_KEY_ABOVE_MIN, .max = 3600,
     .help = "It runs only this often, and holds its ports in between. By default, at each tick."},
};

const nt_key_table nt_node_keys = {NT_KEY_TABLE(node_record, node_keys)};

static const nt_op *find_op(const nt_value *node, nt_failure *failure) {
    const nt_tree *name = nt_tree_get(node->data, "op");
    nt_suggestion suggestion = {.unknown = name && name->text ? name->text : ""};
    for (const nt_op *const *op = nt_ops; *op; ++op) {
        if (strcmp((*op)->name, suggestion.unknown) == 0)
            return *op;
        nt_suggestion_offer(&suggestion, (*op)->name);
    }
    if (name && name->text)
        nt_failure_set(failure, NT_FAILED_MODEL, &name->place, "unknown op '%.80s'", name->text);
    else
        nt_failure_set(failure, NT_FAILED_MODEL, &node->name_place, "node '%s' needs the key 'op'",
                       node->name);
    nt_suggestion_append(&suggestion, failure);
    return NULL;
}

static nt_reader reader_for(const nt_reader *reader, const nt_model_node *node) {
    nt_reader own = *reader;
    own.period_ns *= node->every ? node->every->integer : 1;
    return own;
}

static bool read_node(const nt_reader *reader, const nt_value *item, nt_model_node *node,
                      nt_entries *entries) {
    *node = (nt_model_node){
        .name = item->name, .place = item->name_place, .op = find_op(item, reader->failure)};
    char title[96];
    snprintf(title, sizeof title, "node '%s'", item->name);
    const nt_subject subject = {
        .title = title, .place = item->name_place, .extra_key = "op", .shared = &nt_node_keys};
    const node_record *shared =
        node->op ? nt_read_shared_record(reader, item->data, &subject) : NULL;
    if (!shared)
        return false;
    if (shared->every.integer > NT_MAX_PAST_TICKS)
        return nt_fail_model(reader->failure, &shared->every.place,
                             "'every' can be at most 2^24 ticks");
    node->names = shared->names.given ? &shared->names : NULL;
    node->every = shared->every.integer > 1 ? &shared->every : NULL;
    const nt_reader own = reader_for(reader, node);
    node->config = nt_read_record(&own, &node->op->keys, item->data, &subject);
    if (!node->config)
        return false;
    const char *path = nt_entries_add_node(entries, node->name, node->op->name, node->place);
    nt_entries_add_record(entries, path, &node->op->keys, node->config);
    nt_entries_add_record(entries, path, &nt_node_keys, shared);
    return true;
}

bool nt_read_nodes(const nt_reader *reader, const nt_value *section, nt_model *model,
                   nt_entries *entries) {
    if (!section->count)
        return nt_fail_model(reader->failure, &section->place, "a model needs at least one node");
    nt_model_node *nodes = nt_start_section(reader, section, sizeof *nodes);
    for (size_t i = 0; nodes && i < section->count; ++i) {
        const nt_value *item = &section->items[i];
        if (nt_model_has_input(model, item->name))
            return nt_fail_model(reader->failure, &item->name_place,
                                 "'%s' names both an input and a node", item->name);
        if (!read_node(reader, item, &nodes[i], entries))
            return false;
    }
    model->nodes = nodes;
    model->node_count = section->count;
    return nodes;
}

/* A learner runs when the node that it teaches does. */
static const nt_value *every_of_taught(const nt_model *model, const nt_op *op,
                                       const nt_tree *section) {
    for (size_t i = 0; section->kind == NT_TREE_MAP && i < op->keys.count; ++i) {
        const nt_key *key = &op->keys.keys[i];
        const nt_tree *source = key->flags & NT_KEY_TAUGHT ? nt_tree_get(section, key->name) : NULL;
        const nt_model_node *node =
            source && source->text ? nt_model_find_node(model, source->text) : NULL;
        if (node)
            return node->every;
    }
    return NULL;
}

/* The first goes by its op's name, and the others by that and their number, as in `learn2`. */
static bool read_learner(const nt_reader *reader, const nt_tree *section, size_t index,
                         const nt_model *model, nt_model_node *learner) {
    const nt_op *op = learner->op;
    learner->name = index ? nt_pool_format(reader->pool, "%s%zu", op->name, index + 1) : op->name;
    if (!learner->name)
        return nt_fail_memory(reader->failure);
    const nt_model_node *namesake = nt_model_find_node(model, learner->name);
    if (namesake)
        return nt_fail_model(reader->failure, &namesake->place,
                             "a node cannot be called '%s' in a model that has that section",
                             learner->name);
    char title[96];
    snprintf(title, sizeof title, "'%s'", learner->name);
    learner->place = section->place;
    learner->every = every_of_taught(model, op, section);
    const nt_reader own = reader_for(reader, learner);
    learner->config = nt_read_record(&own, &op->keys, section,
                                     &(nt_subject){.title = title, .place = section->place});
    return learner->config;
}

static bool read_sections(const nt_reader *reader, const nt_op *op, const nt_tree *sections,
                          nt_model *model, nt_entries *entries) {
    if (nt_tree_list_count(sections) > MAX_SECTIONS)
        return nt_fail_model(reader->failure, &sections->place, "'%s' can list at most %d learners",
                             op->name, MAX_SECTIONS);
    for (size_t i = 0; i < nt_tree_list_count(sections); ++i) {
        nt_model_node *learner = (nt_model_node *)&model->learners[model->learner_count++];
        learner->op = op;
        if (!read_learner(reader, nt_tree_list_item(sections, i), i, model, learner))
            return false;
        char path[96];
        snprintf(path, sizeof path, "%s.%zu", op->name, i);
        nt_entries_add_record(entries, sections->kind == NT_TREE_LIST ? path : op->name, &op->keys,
                              learner->config);
    }
    return true;
}

bool nt_read_learners(const nt_reader *reader, const nt_tree *root, nt_model *model,
                      nt_entries *entries) {
    size_t kinds = 0;
    while (nt_learners[kinds])
        ++kinds;
    model->learners = nt_pool_take(reader->pool, kinds * MAX_SECTIONS, sizeof *model->learners);
    if (!model->learners)
        return nt_fail_memory(reader->failure);
    for (const nt_op *const *op = nt_learners; *op; ++op) {
        const nt_tree *sections = nt_tree_get(root, (*op)->name);
        const bool given = sections && !nt_tree_is_null(sections);
        nt_entries_add(entries, (*op)->name,
                       (nt_entry){.flags = NT_KEY_SECTION,
                                  .given = given,
                                  .place = (given ? sections : root)->place});
        if (given && !read_sections(reader, *op, sections, model, entries))
            return false;
    }
    return true;
}
