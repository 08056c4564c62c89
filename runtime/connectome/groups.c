/* Groups of neurons: matches on the neuron table's columns, unions, and lists of ids. */
#include <stdlib.h>
#include <string.h>

#include "runtime/connectome/match.h"

#define MAX_UNION_DEPTH 64

/* The list of ids that a group is, or NULL. */
static const nt_tree *ids_of(const nt_tree *group) {
    return group->kind == NT_TREE_LIST ? group : nt_tree_get(group, "ids");
}

static bool check_texts(const nt_tree *list, const char *expected, nt_failure *failure) {
    for (size_t i = 0; i < nt_tree_list_count(list); ++i) {
        const nt_tree *item = nt_tree_list_item(list, i);
        if (!item->text || (!*item->text && !item->quoted))
            return nt_fail_model(failure, &item->place, "expected %s here", expected);
    }
    return true;
}

static bool plan_column(nt_draft *draft, const nt_tree *name) {
    nt_failure *failure = draft->loader->failure;
    if (!draft->config->neurons.count && strcmp(name->text, "id") != 0)
        return nt_fail_model(failure, &name->place,
                             "matching on '%s' needs a 'neurons' table; without one, a group can "
                             "use 'id', 'ids' or 'union'",
                             name->text);
    const uint32_t next = draft->column_names.count;
    if (!nt_reserve(&draft->columns, &draft->column_capacity, (size_t)next + 1,
                    sizeof *draft->columns))
        return nt_fail_memory(failure);
    draft->columns[next] = (nt_draft_column){.asked_at = &name->place};
    const uint32_t number = nt_names_add(&draft->column_names, name->text, strlen(name->text));
    if (number == NT_NO_NAME || nt_names_add(&draft->columns[number].values, "", 0) == NT_NO_NAME)
        return nt_fail_memory(failure);
    return true;
}

static bool plan_group(nt_draft *draft, const nt_value *group) {
    nt_failure *failure = draft->loader->failure;
    const nt_tree *tree = group->data;
    const nt_tree *list = ids_of(tree) ? ids_of(tree) : nt_tree_get(tree, "union");
    if (tree->kind == NT_TREE_SCALAR || (list && tree->kind == NT_TREE_MAP && tree->count > 1))
        return nt_fail_model(failure, &tree->place,
                             "group '%s' must be one of {COLUMN: VALUE, ...}, {union: [GROUP, "
                             "...]} or {ids: [ID, ...]}",
                             group->name);
    if (list)
        return check_texts(list, ids_of(tree) ? "a neuron's id" : "a group's name", failure);
    for (size_t i = 0; i < tree->count; ++i) {
        const nt_tree *match = tree->items[i];
        if (!check_texts(nt_match_values(match),
                         "a value, a list of values, {prefix: TEXT} or {exactly: TEXT}", failure) ||
            !plan_column(draft, tree->keys[i]))
            return false;
    }
    return true;
}

bool nt_draft_plan_groups(nt_draft *draft) {
    for (size_t i = 0; i < draft->config->groups.count; ++i) {
        if (!plan_group(draft, &draft->config->groups.items[i]))
            return false;
    }
    return true;
}

typedef struct maker {
    nt_matcher matcher;
    const nt_value *written;
    nt_connectome *connectome;
    nt_pool *pool;
    nt_failure *failure;
    size_t generated; /* the groups of `generate`, or the populations, which come first */
    nt_number_set chosen;
} maker;

static bool keep_chosen(maker *m, nt_neuron_group *group) {
    const uint32_t count = m->chosen.count;
    uint32_t *members = nt_pool_take(m->pool, count, sizeof *members);
    if (!members || !nt_number_set_sort(&m->chosen))
        return nt_fail_memory(m->failure);
    memcpy(members, m->chosen.members, count * sizeof *members);
    *group = (nt_neuron_group){group->name, members, count, members, count};
    nt_number_set_clear(&m->chosen);
    return true;
}

static bool make_list(maker *m, const nt_tree *list, nt_neuron_group *group) {
    const uint32_t count = (uint32_t)nt_tree_list_count(list);
    uint32_t *members = nt_pool_take(m->pool, 2 * (size_t)count, sizeof *members);
    if (!members)
        return nt_fail_memory(m->failure);
    for (uint32_t i = 0; i < count; ++i) {
        const nt_tree *id = nt_tree_list_item(list, i);
        members[i] = nt_connectome_neuron(m->connectome, id->text);
        if (members[i] == NT_NO_NAME)
            return nt_fail_unmatched(m->failure, &id->place, id->text, &m->connectome->ids, "id");
        nt_number_set_add(&m->chosen, members[i]);
    }
    memcpy(members + count, m->chosen.members, m->chosen.count * sizeof *members);
    *group = (nt_neuron_group){group->name, members, count, members + count, m->chosen.count};
    nt_number_set_clear(&m->chosen);
    return true;
}

static bool make_group(maker *m, size_t index, int depth);

static bool make_union(maker *m, const nt_tree *names, nt_neuron_group *group, int depth) {
    /* The parts are made first, since making one uses `chosen` too. */
    for (int marking = 0; marking < 2; ++marking) {
        for (size_t i = 0; i < nt_tree_list_count(names); ++i) {
            const nt_tree *name = nt_tree_list_item(names, i);
            const nt_neuron_group *part = nt_connectome_group(
                m->connectome, name->text, NT_FAILED_MODEL, &name->place, m->failure);
            if (part && depth == MAX_UNION_DEPTH)
                return nt_fail_model(m->failure, &name->place,
                                     "group '%s' is part of its own union", part->name);
            if (!part || !make_group(m, (size_t)(part - m->connectome->groups), depth + 1))
                return false;
            for (uint32_t k = 0; marking && k < part->count; ++k)
                nt_number_set_add(&m->chosen, part->members[k]);
        }
    }
    return keep_chosen(m, group);
}

static bool make_group(maker *m, size_t index, int depth) {
    nt_neuron_group *group = &m->connectome->groups[index];
    if (group->members)
        return true;
    const nt_tree *tree = m->written->items[index - m->generated].data;
    const nt_tree *parts = nt_tree_get(tree, "union");
    bool made = false;
    if (ids_of(tree))
        made = make_list(m, ids_of(tree), group);
    else if (parts)
        made = make_union(m, parts, group, depth);
    else
        made =
            nt_matcher_choose(&m->matcher, tree, group->name, &m->chosen) && keep_chosen(m, group);
    if (made && !group->count)
        return nt_fail_model(m->failure, &tree->place, "group '%s' is empty: no neuron matches",
                             group->name);
    return made;
}

static bool make_generated(maker *m, const nt_value *sizes) {
    uint32_t next = 0;
    for (size_t i = 0; i < sizes->count; ++i) {
        const nt_value *size = &sizes->items[i];
        if (next + size->integer > m->connectome->neurons)
            return nt_fail_model(m->failure, &size->place,
                                 "with '%s', the groups take more than the network's %u neurons",
                                 size->name, m->connectome->neurons);
        while (m->chosen.count < size->integer)
            nt_number_set_add(&m->chosen, next++);
        if (!keep_chosen(m, &m->connectome->groups[i]))
            return false;
    }
    return true;
}

static bool add_names(maker *m, const nt_value *groups) {
    nt_names *names = &m->connectome->group_names;
    for (size_t i = 0; i < groups->count; ++i) {
        const nt_value *group = &groups->items[i];
        const uint32_t next = names->count;
        const uint32_t number = nt_names_add(names, group->name, strlen(group->name));
        if (number == NT_NO_NAME)
            return nt_fail_memory(m->failure);
        if (number != next)
            return nt_fail_model(m->failure, &group->name_place,
                                 "group '%s' is also named under 'generate' or 'populations'",
                                 group->name);
    }
    return true;
}

static bool make_groups(maker *m, const nt_value *sizes) {
    nt_connectome *c = m->connectome;
    if (!add_names(m, sizes) || !add_names(m, m->written))
        return false;
    c->groups = nt_pool_take(m->pool, c->group_names.count, sizeof *c->groups);
    if (!c->groups || !nt_number_set_start(&m->chosen, c->neurons))
        return nt_fail_memory(m->failure);
    c->group_count = c->group_names.count;
    for (uint32_t i = 0; i < c->group_count; ++i)
        c->groups[i].name = nt_names_text(&c->group_names, i);
    bool made = make_generated(m, sizes);
    for (size_t i = m->generated; made && i < c->group_count; ++i)
        made = make_group(m, i, 0);
    return made;
}

bool nt_draft_make_groups(nt_draft *draft, nt_connectome *connectome) {
    const nt_generate_config *generate = draft->config->generate.data;
    const nt_value *sizes = generate ? &generate->groups : &draft->loader->populations;
    maker m = {.written = &draft->config->groups,
               .connectome = connectome,
               .pool = draft->loader->pool,
               .failure = draft->loader->failure,
               .generated = sizes->count};
    const bool made = nt_matcher_start(&m.matcher, draft, connectome) && make_groups(&m, sizes);
    nt_matcher_finish(&m.matcher);
    nt_number_set_release(&m.chosen);
    return made;
}
