/* Makes each kind of page, and paces them. docs/wire-format.md lists the fields. */
#include "runtime/stream/pages.h"

#include <stdlib.h>

#include "kernels/support/processor.h"
#include "runtime/formats/json.h"

#define PAGE_NEURONS 2048
#define PAGE_CELLS 8192

/* A newcomer gets a page each round. They repeat slowly, for those behind a relay. */
#define PAGE_NS (200 * NT_MILLISECOND_NS)
#define REST_NS NT_SECOND_NS

/* As the first neuron and the length of each run. */
static json_t *members_between(const nt_neuron_group *group, uint32_t first, uint32_t end) {
    bool member[PAGE_NEURONS + 1] = {0};
    for (uint32_t k = 0; k < group->distinct_count; ++k) {
        if (group->distinct[k] - first < end - first)
            member[group->distinct[k] - first] = true;
    }
    json_t *runs = json_array();
    for (uint32_t i = 0, length = 0; i <= end - first; length = member[i++] ? length + 1 : 0) {
        if (!member[i] && length)
            json_array_append_new(
                runs, json_pack("[II]", (json_int_t)first + i - length, (json_int_t)length));
    }
    return runs;
}

static size_t count_neuron_pages(const nt_network *network) {
    return nt_divide_up(network->connectome.neurons, PAGE_NEURONS);
}

static char *make_neuron_page(const nt_network *loaded, size_t page) {
    const nt_connectome *network = &loaded->connectome;
    const uint32_t first = (uint32_t)(page * PAGE_NEURONS);
    const uint32_t end = (uint32_t)nt_min_size(network->neurons, (size_t)first + PAGE_NEURONS);
    json_t *ids = json_array();
    json_t *groups = json_array();
    json_t *positions = json_array();
    for (size_t i = first; i < end; ++i) {
        json_array_append_new(ids, nt_json_text(nt_names_text(&network->ids, (uint32_t)i)));
        if (network->positions)
            json_array_append_new(positions,
                                  json_pack("[oo]", nt_json_number(network->positions[2 * i]),
                                            nt_json_number(network->positions[2 * i + 1])));
    }
    for (size_t i = 0; i < network->group_count; ++i)
        json_array_append_new(groups, members_between(&network->groups[i], first, end));
    return nt_json_finish(json_pack("{sIsososo}", "first", (json_int_t)first, "ids", ids,
                                    "positions", positions, "groups", groups),
                          false);
}

static size_t pages_of_a_column(const nt_network *network) {
    return nt_divide_up(network->connectome.neurons, PAGE_CELLS);
}

static size_t count_column_pages(const nt_network *network) {
    return network->annotations.names.count * pages_of_a_column(network);
}

/* A page lists the values that it uses, so it needs no other page. */
static char *make_column_page(const nt_network *network, size_t page) {
    const size_t number = page / pages_of_a_column(network);
    const size_t first = page % pages_of_a_column(network) * PAGE_CELLS;
    const size_t end = nt_min_size(network->connectome.neurons, first + PAGE_CELLS);
    const nt_annotation *column = &network->annotations.columns[number];
    uint32_t *places = nt_allocate(column->values.count, sizeof *places); /* from 1 */
    if (!places)
        return NULL;
    json_t *values = json_array();
    json_t *cells = json_array();
    for (size_t i = first; i < end; ++i) {
        const uint32_t value = column->cells[i];
        if (!places[value]) {
            json_array_append_new(values, nt_json_text(nt_names_text(&column->values, value)));
            places[value] = (uint32_t)json_array_size(values);
        }
        json_array_append_new(cells, json_integer((json_int_t)places[value] - 1));
    }
    free(places);
    return nt_json_finish(json_pack("{sIsIsoso}", "column", (json_int_t)number, "first",
                                    (json_int_t)first, "values", values, "cells", cells),
                          false);
}

static const struct page_kind {
    const char *family;
    size_t (*count)(const nt_network *network);
    char *(*make)(const nt_network *network, size_t page);
} kinds[NT_PAGE_KINDS] = {
    [NT_PAGE_OF_NEURONS] = {"neurons", count_neuron_pages, make_neuron_page},
    [NT_PAGE_OF_COLUMN] = {"columns", count_column_pages, make_column_page},
};

void nt_pages_start(nt_pages *pages) {
    for (size_t kind = 0; kind < NT_PAGE_KINDS; ++kind)
        pages->cursors[kind] = (struct nt_page_cursor){.hurries = true};
}

/* Moves on to a page that there is. After the last it goes back, and returns false. */
static bool find_page(struct nt_page_cursor *at, const struct page_kind *kind,
                      const nt_model_file *file, int64_t now_ns) {
    for (; at->node < file->model.node_count; ++at->node, at->page = 0) {
        if (file->networks[at->node] && at->page < kind->count(file->networks[at->node]))
            return true;
    }
    *at = (struct nt_page_cursor){.due_ns = now_ns + REST_NS};
    return false;
}

/* A kind that hurries is always due, so the later ones wait for it. */
char *nt_pages_next(nt_pages *pages, const nt_model_file *file, int64_t now_ns,
                    char topic[NT_MAX_TOPIC_BYTES]) {
    for (size_t i = 0; i < NT_PAGE_KINDS; ++i) {
        struct nt_page_cursor *at = &pages->cursors[i];
        if (now_ns < at->due_ns || !find_page(at, &kinds[i], file, now_ns))
            continue;
        snprintf(topic, NT_MAX_TOPIC_BYTES, "%s.%s", kinds[i].family,
                 file->model.nodes[at->node].name);
        at->due_ns = at->hurries ? now_ns : now_ns + PAGE_NS;
        return kinds[i].make(file->networks[at->node], at->page++);
    }
    return NULL;
}
