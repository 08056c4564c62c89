/* Groups of neurons: matches on the neuron table's columns, unions, and lists of ids. */
#include <stdlib.h>
#include <string.h>

#include "graphs/suggest.h"
#include "kernels/support/text.h"
#include "runtime/config/tree.h"
#include "runtime/connectome/draft.h"

#define MOST_UNION_DEPTH 64

/* A column with more values than this holds ids of some kind, whose letter case counts. */
#define MOST_LABELS 32768

/* The list of ids that a group is, or NULL. */
static const nt_tree *ids_of(const nt_tree *group) {
    return group->kind == NT_TREE_LIST ? group : nt_tree_get(group, "ids");
}

static const nt_tree *prefixes_of(const nt_tree *match) {
    return match->count == 1 ? nt_tree_get(match, "prefix") : NULL;
}

/* The values of a match: its own, or those under `prefix` or `exactly`. */
static const nt_tree *values_of(const nt_tree *match) {
    const nt_tree *exact = match->count == 1 ? nt_tree_get(match, "exactly") : NULL;
    return exact ? exact : prefixes_of(match) ? prefixes_of(match) : match;
}

static bool check_texts(const nt_tree *list, const char *expected, nt_failure *failure) {
    for (size_t i = 0; i < nt_tree_list_count(list); ++i) {
        const nt_tree *item = nt_tree_list_item(list, i);
        if (!item->text || (!*item->text && !item->quoted))
            return nt_fail_model(failure, &item->place, "expected %s here", expected);
    }
    return true;
}

static const nt_draft_column *find_column(const nt_draft *draft, const char *name) {
    for (size_t i = 0; i < draft->column_count; ++i) {
        if (strcmp(draft->columns[i].name, name) == 0)
            return &draft->columns[i];
    }
    return NULL;
}

/* `id` always works, and means the neurons' ids unless the table has such a column. */
static bool plan_column(nt_draft *draft, const nt_tree *name, const nt_csv *table) {
    nt_failure *failure = draft->loader->failure;
    size_t position = NT_NO_COLUMN;
    if (table && !nt_csv_find(table, (const char *[]){name->text, NULL}, &position, failure))
        return false;
    if (find_column(draft, name->text) ||
        (position == NT_NO_COLUMN && strcmp(name->text, "id") == 0))
        return true;
    if (!table)
        return nt_fail_model(failure, &name->place,
                             "matching on '%s' needs a 'neurons' table; without one, a group can "
                             "use 'id', 'ids' or 'union'",
                             name->text);
    if (!nt_csv_require(table, name->text, &name->place, &position, failure))
        return false;
    if (!nt_reserve(&draft->columns, &draft->column_capacity, draft->column_count + 1,
                    sizeof *draft->columns))
        return nt_fail_memory(failure);
    draft->columns[draft->column_count++] =
        (nt_draft_column){.name = name->text, .position = position};
    return true;
}

static bool plan_group(nt_draft *draft, const nt_value *group, const nt_csv *table) {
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
        if (!check_texts(values_of(match),
                         "a value, a list of values, {prefix: TEXT} or {exactly: TEXT}", failure) ||
            !plan_column(draft, tree->keys[i], table))
            return false;
    }
    return true;
}

bool nt_draft_plan_groups(nt_draft *draft, const nt_csv *table) {
    for (size_t i = 0; i < draft->config->groups.count; ++i) {
        if (!plan_group(draft, &draft->config->groups.items[i], table))
            return false;
    }
    return true;
}

typedef struct maker {
    const nt_draft *draft;
    nt_connectome *connectome;
    nt_pool *pool;
    nt_failure *failure;
    size_t generated; /* the groups of `generate`, which come first */
    bool *chosen;     /* [neurons] */
    bool *accepted;   /* for each value of a column; there are no more than neurons */
} maker;

static bool collect_chosen(const maker *m, nt_neuron_group *group) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < m->connectome->neurons; ++i)
        count += m->chosen[i];
    uint32_t *members = nt_pool_take(m->pool, count, sizeof *members);
    if (!members)
        return nt_fail_memory(m->failure);
    *group = (nt_neuron_group){group->name, members, count, members, count};
    for (uint32_t i = 0; i < m->connectome->neurons; ++i) {
        if (m->chosen[i])
            *members++ = i;
    }
    return true;
}

static bool fail_unknown(const maker *m, const nt_tree *item, const nt_names *known,
                         const char *column) {
    nt_suggestion suggestion = {.unknown = item->text};
    for (uint32_t i = 0; i < known->count; ++i) {
        if (nt_names_length(known, i))
            nt_suggestion_offer(&suggestion, nt_names_text(known, i));
    }
    return nt_fail_suggesting(m->failure, NT_FAILED_MODEL, &item->place, &suggestion,
                              "no neuron has %s '%.80s'", column, item->text);
}

/* Accepts the one value that differs from the item in letter case alone, unless it is there itself.
 */
static bool accept_other_case(const maker *m, const nt_names *values, const nt_tree *item) {
    uint32_t known = nt_names_find(values, item->text, strlen(item->text));
    for (uint32_t value = 0; value < values->count; ++value) {
        if (m->accepted[value] || !nt_same_ignoring_case(nt_names_text(values, value), item->text))
            continue;
        if (known != NT_NO_NAME)
            return nt_fail_model(
                m->failure, &item->place,
                "%s has both '%.80s' and '%.80s'; list both, or write {exactly: VALUE}",
                m->draft->table_path, nt_names_text(values, known), nt_names_text(values, value));
        m->accepted[known = value] = true;
    }
    return true;
}

/* Unchooses the neurons whose `name` column does not match. */
static bool narrow(const maker *m, const char *name, const nt_tree *match) {
    const nt_draft_column *column = find_column(m->draft, name);
    const nt_names *values = column ? &column->values : &m->connectome->ids;
    const nt_tree *list = values_of(match);
    memset(m->accepted, 0, values->count);
    for (size_t i = 0; i < nt_tree_list_count(list); ++i) {
        const char *text = nt_tree_list_item(list, i)->text;
        size_t length = strlen(text);
        for (uint32_t value = 0; prefixes_of(match) && value < values->count; ++value)
            m->accepted[value] |= strncmp(nt_names_text(values, value), text, length) == 0;
        uint32_t value = nt_names_find(values, text, length);
        if (value != NT_NO_NAME)
            m->accepted[value] = true;
    }
    const bool any_case = column && list == match && values->count <= MOST_LABELS;
    for (size_t i = 0; any_case && i < nt_tree_list_count(list); ++i) {
        if (!accept_other_case(m, values, nt_tree_list_item(list, i)))
            return false;
    }
    for (uint32_t i = 0; i < m->connectome->neurons; ++i)
        m->chosen[i] &= m->accepted[column ? column->cells[m->draft->order[i]] : i];
    return true;
}

/* Points at the first value that no neuron has, if that is why a group is empty. */
static bool fail_empty(const maker *m, const nt_tree *tree, const char *name) {
    for (size_t i = 0; tree->keys && !nt_tree_get(tree, "union") && i < tree->count; ++i) {
        const nt_draft_column *column = find_column(m->draft, tree->keys[i]->text);
        const nt_names *values = column ? &column->values : &m->connectome->ids;
        const nt_tree *item =
            nt_tree_list_count(tree->items[i]) ? nt_tree_list_item(tree->items[i], 0) : NULL;
        if (item && item->text &&
            nt_names_find(values, item->text, strlen(item->text)) == NT_NO_NAME) {
            fail_unknown(m, item, values, tree->keys[i]->text);
            nt_failure_append(m->failure, ", so group '%s' is empty", name);
            return false;
        }
    }
    return nt_fail_model(m->failure, &tree->place, "group '%s' is empty: no neuron matches", name);
}

static bool make_match(const maker *m, const nt_tree *tree, nt_neuron_group *group) {
    memset(m->chosen, true, m->connectome->neurons);
    for (size_t i = 0; i < tree->count; ++i) {
        if (!narrow(m, tree->keys[i]->text, tree->items[i]))
            return false;
    }
    return collect_chosen(m, group);
}

static bool make_list(const maker *m, const nt_tree *list, nt_neuron_group *group) {
    uint32_t count = (uint32_t)nt_tree_list_count(list);
    uint32_t *members = nt_pool_take(m->pool, 2 * (size_t)count, sizeof *members);
    if (!members)
        return nt_fail_memory(m->failure);
    uint32_t *distinct = members + count;
    *group = (nt_neuron_group){group->name, members, count, distinct, 0};
    memset(m->chosen, false, m->connectome->neurons);
    for (uint32_t i = 0; i < count; ++i) {
        const nt_tree *id = nt_tree_list_item(list, i);
        members[i] = nt_names_find(&m->connectome->ids, id->text, strlen(id->text));
        if (members[i] == NT_NO_NAME)
            return fail_unknown(m, id, &m->connectome->ids, "id");
        if (!m->chosen[members[i]])
            distinct[group->distinct_count++] = members[i];
        m->chosen[members[i]] = true;
    }
    return true;
}

static bool make_group(const maker *m, size_t index, int depth);

static bool make_union(const maker *m, const nt_tree *names, nt_neuron_group *group, int depth) {
    /* The parts are made first, since making one uses `chosen` too. */
    for (int marking = 0; marking < 2; ++marking) {
        memset(m->chosen, false, m->connectome->neurons);
        for (size_t i = 0; i < nt_tree_list_count(names); ++i) {
            const nt_tree *name = nt_tree_list_item(names, i);
            const nt_neuron_group *part = nt_connectome_group(
                m->connectome, name->text, NT_FAILED_MODEL, &name->place, m->failure);
            if (part && depth == MOST_UNION_DEPTH)
                return nt_fail_model(m->failure, &name->place,
                                     "group '%s' is part of its own union", part->name);
            if (!part || !make_group(m, (size_t)(part - m->connectome->groups), depth + 1))
                return false;
            for (uint32_t k = 0; marking && k < part->count; ++k)
                m->chosen[part->members[k]] = true;
        }
    }
    return collect_chosen(m, group);
}

static bool make_group(const maker *m, size_t index, int depth) {
    nt_neuron_group *group = &m->connectome->groups[index];
    if (group->members)
        return true;
    const nt_tree *tree = m->draft->config->groups.items[index - m->generated].data;
    const nt_tree *parts = nt_tree_get(tree, "union");
    bool made = ids_of(tree) ? make_list(m, ids_of(tree), group)
                : parts      ? make_union(m, parts, group, depth)
                             : make_match(m, tree, group);
    return made && (group->count || fail_empty(m, tree, group->name));
}

static bool make_generated(const maker *m, const nt_value *sizes) {
    const nt_value *written = &m->draft->config->groups;
    size_t first = 0;
    for (size_t i = 0; i < sizes->count; ++i) {
        const nt_value *size = &sizes->items[i];
        for (size_t k = 0; k < written->count; ++k) {
            if (strcmp(written->items[k].name, size->name) == 0)
                return nt_fail_model(m->failure, &written->items[k].name_place,
                                     "group '%s' is also named under 'generate'", size->name);
        }
        if (first + (size_t)size->integer > m->connectome->neurons)
            return nt_fail_model(m->failure, &size->place,
                                 "with '%s', the groups take more than the network's %u neurons",
                                 size->name, m->connectome->neurons);
        memset(m->chosen, false, m->connectome->neurons);
        memset(m->chosen + first, true, (size_t)size->integer);
        first += (size_t)size->integer;
        m->connectome->groups[i].name = size->name;
        if (!collect_chosen(m, &m->connectome->groups[i]))
            return false;
    }
    return true;
}

bool nt_draft_make_groups(const nt_draft *draft, nt_connectome *connectome) {
    const nt_value *written = &draft->config->groups;
    const nt_generate_config *generate = draft->config->generate.data;
    maker m = {draft,
               connectome,
               draft->loader->pool,
               draft->loader->failure,
               generate ? generate->groups.count : 0,
               nt_allocate(connectome->neurons, 2),
               NULL};
    connectome->group_count = m.generated + written->count;
    connectome->groups = nt_pool_take(m.pool, connectome->group_count, sizeof *connectome->groups);
    bool made = (m.chosen && connectome->groups) || nt_fail_memory(m.failure);
    if (made)
        m.accepted = m.chosen + connectome->neurons;
    for (size_t i = 0; made && i < written->count; ++i)
        connectome->groups[m.generated + i].name = written->items[i].name;
    made = made && (!generate || make_generated(&m, &generate->groups));
    for (size_t i = m.generated; made && i < connectome->group_count; ++i)
        made = make_group(&m, i, 0);
    free(m.chosen);
    return made;
}
