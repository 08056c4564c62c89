/* Indexes each column by its values, so that a group costs about as much as it has members. */
#include "runtime/connectome/match.h"

#include <stdlib.h>
#include <string.h>

#include "graphs/model/suggest.h"
#include "kernels/support/buckets.h"
#include "kernels/support/text.h"

#define DIGITS "0123456789"
#define LONGEST_FOLDED 256
#define MAX_SUGGESTED 8

/* A column with more values than this holds ids of some kind, whose letter case counts. */
#define MAX_LABELS 32768

typedef struct nt_value_index {
    const char *name;
    const char *path; /* NULL where the values are the neurons' ids */
    const nt_names *values;
    uint32_t *value_of; /* [neurons] */
    uint32_t *start;    /* [values + 1]: where each value's are in `neurons` */
    uint32_t *neurons;
    nt_names folded;        /* what the spellings of one value share */
    uint32_t *first_alike;  /* [folded] */
    uint32_t *next_alike;   /* [values]; each list ends with NT_NO_NAME */
    uint32_t *order;        /* the values by their bytes, once a prefix needs that */
    nt_number_set accepted; /* the values that the present group takes */
} value_index;

static const nt_tree *only_key(const nt_tree *match, const char *key) {
    return match->count == 1 ? nt_tree_get(match, key) : NULL;
}

const nt_tree *nt_match_values(const nt_tree *match) {
    if (only_key(match, "exactly"))
        return only_key(match, "exactly");
    return only_key(match, "prefix") ? only_key(match, "prefix") : match;
}

/* The length of the whole part of a plain decimal number, with its sign; or 0 for other text. */
static size_t whole_length(const char *text) {
    const size_t sign = *text == '-';
    const size_t whole = sign + strspn(text + sign, DIGITS);
    const char *rest = text + whole;
    if ((*rest == '.' || *rest == ',') && rest[1])
        rest += 1 + strspn(rest + 1, DIGITS);
    return whole > sign && !*rest ? whole : 0;
}

/* A number loses the zeros that end its fraction, and other text its letter case. A comma before
 * three digits may mark thousands, so that spelling stays. */
static nt_name fold(const value_index *index, const char *text, char *buffer) {
    size_t length = strlen(text);
    if (length >= LONGEST_FOLDED)
        return (nt_name){text, length};
    const bool any_case = index->values->count <= MAX_LABELS + 1;
    for (size_t i = 0; i < length; ++i)
        buffer[i] = (char)(any_case ? nt_lower(text[i]) : text[i]);
    const size_t whole = whole_length(text);
    if (!whole || whole == length || (text[whole] == ',' && length == whole + 4))
        return (nt_name){buffer, length};
    buffer[whole] = '.';
    while (buffer[length - 1] == '0')
        --length;
    return (nt_name){buffer, length == whole + 1 ? whole : length};
}

static bool link_alike(value_index *index) {
    const uint32_t count = index->values->count;
    index->first_alike = nt_allocate(count, sizeof *index->first_alike);
    index->next_alike = nt_allocate(count, sizeof *index->next_alike);
    if (!index->first_alike || !index->next_alike || !nt_names_reserve(&index->folded, count))
        return false;
    memset(index->first_alike, 0xff, count * sizeof *index->first_alike);
    for (uint32_t value = count; value--;) {
        if (index->start[value] == index->start[value + 1])
            continue;
        char buffer[LONGEST_FOLDED];
        const nt_name name = fold(index, nt_names_text(index->values, value), buffer);
        const uint32_t folded = nt_names_add(&index->folded, name.text, name.length);
        if (folded == NT_NO_NAME)
            return false;
        index->next_alike[value] = index->first_alike[folded];
        index->first_alike[folded] = value;
    }
    return true;
}

/* A cell that the tables lack is empty, or in a column of ids its own id. */
static uint32_t value_of(const nt_matcher *m, nt_draft_column *column, uint32_t neuron) {
    if (!column->path)
        return neuron;
    const uint32_t old = m->draft->order[neuron];
    const uint32_t value = old < m->draft->listed_count ? column->cells[old] : 0;
    if (value || !column->holds_ids)
        return value;
    const nt_names *ids = &m->connectome->ids;
    return nt_names_add(&column->values, nt_names_text(ids, neuron), nt_names_length(ids, neuron));
}

static bool make_index(const nt_matcher *m, nt_draft_column *column, value_index *index) {
    const uint32_t neurons = m->connectome->neurons;
    index->path = column->path;
    index->values = column->path ? &column->values : &m->connectome->ids;
    index->value_of = nt_allocate(neurons, sizeof *index->value_of);
    index->neurons = nt_allocate(neurons, sizeof *index->neurons);
    if (!index->value_of || !index->neurons)
        return false;
    for (uint32_t i = 0; i < neurons; ++i) {
        index->value_of[i] = value_of(m, column, i);
        if (index->value_of[i] == NT_NO_NAME)
            return false;
    }
    const uint32_t values = index->values->count;
    index->start = nt_allocate((size_t)values + 1, sizeof *index->start);
    if (!index->start || !nt_number_set_start(&index->accepted, values))
        return false;
    for (uint32_t i = 0; i < neurons; ++i)
        ++index->start[index->value_of[i]];
    nt_buckets_open(index->start, values);
    for (uint32_t i = 0; i < neurons; ++i)
        index->neurons[index->start[index->value_of[i]]++] = i;
    nt_buckets_close(index->start, values);
    return !column->path || link_alike(index);
}

bool nt_matcher_start(nt_matcher *m, nt_draft *draft, const nt_connectome *connectome) {
    *m = (nt_matcher){.draft = draft,
                      .connectome = connectome,
                      .columns = nt_allocate(draft->column_names.count, sizeof *m->columns)};
    bool room = m->columns;
    for (uint32_t i = 0; room && i < draft->column_names.count; ++i) {
        m->columns[i].name = nt_names_text(&draft->column_names, i);
        room = make_index(m, &draft->columns[i], &m->columns[i]);
    }
    return room || nt_fail_memory(draft->loader->failure);
}

void nt_matcher_finish(nt_matcher *m) {
    if (m->unsuggested.count)
        nt_notes_add(&m->draft->warnings, "%zu more values of groups match no neuron: %s",
                     m->unsuggested.count, nt_name_list_text(&m->unsuggested));
    for (uint32_t i = 0; m->columns && i < m->draft->column_names.count; ++i) {
        value_index *index = &m->columns[i];
        free(index->value_of);
        free(index->start);
        free(index->neurons);
        free(index->first_alike);
        free(index->next_alike);
        free(index->order);
        nt_names_release(&index->folded);
        nt_number_set_release(&index->accepted);
    }
    free(m->columns);
}

bool nt_fail_unmatched(nt_failure *failure, const nt_place *place, const char *value,
                       const nt_names *known, const char *column) {
    nt_suggestion suggestion = {.unknown = value};
    for (uint32_t i = 0; i < known->count; ++i) {
        if (nt_names_length(known, i))
            nt_suggestion_offer(&suggestion, nt_names_text(known, i));
    }
    return nt_fail_suggesting(failure, NT_FAILED_MODEL, place, &suggestion,
                              "no neuron has %s '%.80s'", column, value);
}

static uint32_t count_neurons(const value_index *index, uint32_t value) {
    return index->start[value + 1] - index->start[value];
}

/* Each of these returns whether some neuron has what it accepts. */
static bool accept_exactly(const nt_matcher *m, value_index *index, const char *text) {
    const uint32_t value = index->path ? nt_names_find(index->values, text, strlen(text))
                                       : nt_connectome_neuron(m->connectome, text);
    if (value == NT_NO_NAME || !count_neurons(index, value))
        return false;
    nt_number_set_add(&index->accepted, value);
    return true;
}

static bool accept_prefix(value_index *index, const char *prefix) {
    const nt_names *values = index->values;
    uint32_t low = 0;
    for (uint32_t high = values->count; low < high;) {
        const uint32_t middle = low + (high - low) / 2;
        if (strcmp(nt_names_text(values, index->order[middle]), prefix) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    const size_t length = strlen(prefix);
    bool found = false;
    for (; low < values->count; ++low) {
        if (strncmp(nt_names_text(values, index->order[low]), prefix, length) != 0)
            break;
        nt_number_set_add(&index->accepted, index->order[low]);
        found |= count_neurons(index, index->order[low]) != 0;
    }
    return found;
}

/* Accepts every spelling of a number, or the one that differs from the item in letter case alone.
 * Those that the group lists as they are have been accepted. */
static bool accept_alike(const nt_matcher *m, value_index *index, const nt_tree *item,
                         bool *found) {
    char buffer[LONGEST_FOLDED];
    const nt_name name = fold(index, item->text, buffer);
    const uint32_t folded = nt_names_find(&index->folded, name.text, name.length);
    *found = folded != NT_NO_NAME;
    if (!*found)
        return true;
    uint32_t known = nt_names_find(index->values, item->text, strlen(item->text));
    for (uint32_t value = index->first_alike[folded]; value != NT_NO_NAME;
         value = index->next_alike[value]) {
        if (index->accepted.has[value])
            continue;
        if (known != NT_NO_NAME && !whole_length(item->text))
            return nt_fail_model(
                m->draft->loader->failure, &item->place,
                "%s has both '%.80s' and '%.80s'; list both, or write {exactly: VALUE}",
                index->path, nt_names_text(index->values, known),
                nt_names_text(index->values, value));
        nt_number_set_add(&index->accepted, known = value);
    }
    return true;
}

/* A network may outlive the model's text, so a warning names the group and no line. */
static void warn_unmatched(nt_matcher *m, const value_index *index, const char *value,
                           const char *group) {
    if (m->unmatched++ >= MAX_SUGGESTED) {
        nt_name_list_add(&m->unsuggested, "'%.60s' in '%.60s'", value, group);
        return;
    }
    nt_failure line;
    nt_fail_unmatched(&line, NULL, value, index->values, index->name);
    nt_notes_add(&m->draft->warnings, "group '%s': %s", group, line.message);
}

static bool accept_match(nt_matcher *m, value_index *index, const nt_tree *match,
                         const char *group) {
    nt_failure *failure = m->draft->loader->failure;
    const nt_tree *list = nt_match_values(match);
    const size_t count = nt_tree_list_count(list);
    const bool prefixes = only_key(match, "prefix");
    const bool plain = list == match && index->path;
    if (prefixes && !index->order)
        index->order = nt_order_by_bytes(index->values);
    if (prefixes && !index->order)
        return nt_fail_memory(failure);
    nt_number_set_clear(&index->accepted);
    for (size_t i = 0; plain && i < count; ++i)
        accept_exactly(m, index, nt_tree_list_item(list, i)->text);
    bool any_found = false;
    for (size_t i = 0; i < count; ++i) {
        const nt_tree *item = nt_tree_list_item(list, i);
        bool found = false;
        if (!plain)
            found =
                prefixes ? accept_prefix(index, item->text) : accept_exactly(m, index, item->text);
        else if (!accept_alike(m, index, item, &found))
            return false;
        if (!found)
            warn_unmatched(m, index, item->text, group);
        any_found |= found;
    }
    if (any_found || !count)
        return true;
    const nt_tree *first = nt_tree_list_item(list, 0);
    nt_fail_unmatched(failure, &first->place, first->text, index->values, index->name);
    nt_failure_append(failure, ", so group '%s' is empty", group);
    return false;
}

static value_index *index_of(const nt_matcher *m, const nt_tree *key) {
    return &m->columns[nt_names_find(&m->draft->column_names, key->text, strlen(key->text))];
}

static void keep_accepted(const value_index *index, nt_number_set *chosen) {
    const uint32_t count = chosen->count;
    nt_number_set_clear(chosen);
    for (uint32_t i = 0; i < count; ++i) {
        if (index->accepted.has[index->value_of[chosen->members[i]]])
            nt_number_set_add(chosen, chosen->members[i]);
    }
}

/* It starts from the column that leaves the fewest. */
bool nt_matcher_choose(nt_matcher *m, const nt_tree *map, const char *group,
                       nt_number_set *chosen) {
    const value_index *narrowest = NULL;
    size_t fewest = SIZE_MAX;
    for (size_t i = 0; i < map->count; ++i) {
        value_index *index = index_of(m, map->keys[i]);
        if (!accept_match(m, index, map->items[i], group))
            return false;
        size_t count = 0;
        for (uint32_t k = 0; k < index->accepted.count; ++k)
            count += count_neurons(index, index->accepted.members[k]);
        narrowest = count < fewest ? index : narrowest;
        fewest = nt_min_size(count, fewest);
    }
    for (uint32_t neuron = 0; !narrowest && neuron < m->connectome->neurons; ++neuron)
        nt_number_set_add(chosen, neuron);
    for (uint32_t k = 0; narrowest && k < narrowest->accepted.count; ++k) {
        const uint32_t value = narrowest->accepted.members[k];
        for (uint32_t at = narrowest->start[value]; at < narrowest->start[value + 1]; ++at)
            nt_number_set_add(chosen, narrowest->neurons[at]);
    }
    for (size_t i = 0; i < map->count; ++i)
        keep_accepted(index_of(m, map->keys[i]), chosen);
    return true;
}
