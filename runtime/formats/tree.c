/* Builds the tree from libyaml's events, with the checks and bounds that libyaml lacks. */
#include "runtime/formats/tree.h"

#include "kernels/support/text.h"

#include <stdlib.h>
#include <string.h>
#include <yaml.h>

#include "graphs/model/names.h"

#define MAX_DEPTH 32
#define MAX_NODES 2000000

typedef struct builder {
    yaml_parser_t parser;
    yaml_event_t event;
    const char *text;
    size_t length;
    const char *file;
    bool positions;
    nt_pool *pool;
    nt_failure *failure;
    size_t nodes;
    /* An anchor is entered when its node is complete, so an alias cannot make a cycle. */
    nt_names anchor_names;
    nt_tree **anchors;
    size_t anchor_capacity;
} builder;

typedef struct children {
    const nt_tree **items;
    size_t count;
    size_t capacity;
} children;

static nt_place place_of(const builder *b, yaml_mark_t mark) {
    return b->positions ? (nt_place){b->file, mark.line + 1, mark.column + 1}
                        : (nt_place){b->file, 0, 0};
}

static bool fail_event(const builder *b, const char *cause) {
    nt_place place = place_of(b, b->event.start_mark);
    return nt_fail_model(b->failure, &place, "%s", cause);
}

static yaml_mark_t mark_at_offset(const builder *b, size_t offset) {
    yaml_mark_t mark = {0};
    for (size_t i = 0; i < offset && i < b->length; ++i) {
        mark.line += b->text[i] == '\n';
        mark.column = b->text[i] == '\n' ? 0 : mark.column + 1;
    }
    return mark;
}

static bool line_is_indented_by_tab(const builder *b, size_t line) {
    size_t i = 0;
    for (; line && i < b->length; ++i)
        line -= b->text[i] == '\n';
    while (i < b->length && b->text[i] == ' ')
        ++i;
    return i < b->length && b->text[i] == '\t';
}

static bool fail_syntax(const builder *b) {
    const yaml_parser_t *parser = &b->parser;
    if (parser->error == YAML_MEMORY_ERROR)
        return nt_fail_memory(b->failure);
    if (parser->error == YAML_READER_ERROR) {
        nt_place place = place_of(b, mark_at_offset(b, parser->problem_offset));
        return nt_fail_model(b->failure, &place, "%s; a model must be UTF-8 text", parser->problem);
    }
    nt_place place = place_of(b, parser->problem_mark);
    if (line_is_indented_by_tab(b, parser->problem_mark.line))
        return nt_fail_model(b->failure, &place,
                             "this line is indented with a tab; YAML needs spaces");
    nt_failure_set(b->failure, NT_FAILED_MODEL, &place, "%s", parser->problem);
    const char *odd_space = memmem(b->text, b->length, "\xc2\xa0", 2);
    if (odd_space && b->positions)
        nt_failure_append(b->failure,
                          " (line %zu has a no-break space, which YAML takes for a letter)",
                          mark_at_offset(b, (size_t)(odd_space - b->text)).line + 1);
    if (parser->context && b->positions)
        nt_failure_append(b->failure, ", %s from line %zu", parser->context,
                          parser->context_mark.line + 1);
    return false;
}

static bool advance(builder *b) {
    yaml_event_delete(&b->event);
    return yaml_parser_parse(&b->parser, &b->event) || fail_syntax(b);
}

static const nt_tree *build(builder *b, int depth);

static bool read_children(builder *b, children *list, int depth) {
    while (advance(b)) {
        if (b->event.type == YAML_SEQUENCE_END_EVENT || b->event.type == YAML_MAPPING_END_EVENT)
            return true;
        if (!nt_reserve(&list->items, &list->capacity, list->count + 1, sizeof(nt_tree *)))
            return nt_fail_memory(b->failure);
        list->items[list->count] = build(b, depth + 1);
        if (!list->items[list->count++])
            return false;
    }
    return false;
}

static bool check_keys(const builder *b, const nt_tree *map) {
    nt_names seen = {0};
    bool good = true;
    for (size_t i = 0; good && i < map->count; ++i) {
        const nt_tree *key = map->keys[i];
        uint32_t first = key->text ? nt_names_add(&seen, key->text, strlen(key->text)) : 0;
        if (!key->text)
            good = nt_fail_model(b->failure, &key->place, "a key must be a name, not %s",
                                 nt_tree_kind_name(key));
        else if (first == NT_NO_NAME)
            good = nt_fail_memory(b->failure);
        else if (first != i)
            good = nt_fail_model(b->failure, &key->place,
                                 "key '%s' is given twice; it is also on line %zu", key->text,
                                 map->keys[first]->place.line);
    }
    nt_names_release(&seen);
    return good;
}

static bool adopt_children(builder *b, nt_tree *tree, const children *list) {
    bool is_map = tree->kind == NT_TREE_MAP;
    tree->count = is_map ? list->count / 2 : list->count;
    tree->items = nt_pool_take(b->pool, list->count, sizeof(nt_tree *));
    if (!tree->items)
        return nt_fail_memory(b->failure);
    tree->keys = is_map ? tree->items + tree->count : NULL;
    for (size_t i = 0; i < list->count; ++i) {
        if (is_map)
            (i % 2 ? tree->items : tree->keys)[i / 2] = list->items[i];
        else
            tree->items[i] = list->items[i];
        tree->weight += list->items[i]->weight;
    }
    return !is_map || (check_keys(b, tree) && nt_tree_merge(tree, b->pool, b->failure));
}

static bool fill_collection(builder *b, nt_tree *tree, int depth) {
    if (depth >= MAX_DEPTH)
        return fail_event(b, "this is nested more than 32 deep");
    tree->kind = b->event.type == YAML_MAPPING_START_EVENT ? NT_TREE_MAP : NT_TREE_LIST;
    children list = {0};
    bool filled = read_children(b, &list, depth) && adopt_children(b, tree, &list);
    free(list.items);
    return filled;
}

/* libyaml's columns count characters. */
static uint32_t column_of_text(const builder *b, const char *text) {
    const yaml_mark_t start = b->event.start_mark;
    const yaml_mark_t end = b->event.end_mark;
    const size_t quotes = b->event.data.scalar.style != YAML_PLAIN_SCALAR_STYLE;
    const size_t characters = nt_count_characters(text, b->event.data.scalar.length);
    const bool as_it_is =
        start.line == end.line && end.column - start.column == characters + 2 * quotes;
    return b->positions && as_it_is ? (uint32_t)(start.column + 1 + quotes) : 0;
}

static bool fill_scalar(builder *b, nt_tree *tree) {
    const char *text = (const char *)b->event.data.scalar.value;
    if (strlen(text) != b->event.data.scalar.length)
        return fail_event(b, "a value cannot hold a NUL character");
    const char *tag = b->event.data.scalar.tag ? (const char *)b->event.data.scalar.tag : "";
    if (*tag == '!' && tag[1])
        return nt_fail_model(b->failure, &tree->place,
                             "the tag '%.80s' is another program's, and means nothing here", tag);
    tree->quoted = *tag ? strcmp(tag, YAML_STR_TAG) == 0 || *tag == '!'
                        : b->event.data.scalar.style != YAML_PLAIN_SCALAR_STYLE;
    tree->text_column = column_of_text(b, text);
    tree->text = nt_pool_text(b->pool, text, b->event.data.scalar.length);
    return tree->text || nt_fail_memory(b->failure);
}

static bool count_nodes(builder *b, size_t nodes) {
    b->nodes += nodes;
    return b->nodes <= MAX_NODES ||
           fail_event(b, "the model has over 2,000,000 values, counting what aliases repeat");
}

static const nt_tree *follow_alias(builder *b) {
    const char *name = (const char *)b->event.data.alias.anchor;
    uint32_t number = nt_names_find(&b->anchor_names, name, strlen(name));
    if (number != NT_NO_NAME) {
        b->anchors[number]->aliased = true;
        return count_nodes(b, b->anchors[number]->weight) ? b->anchors[number] : NULL;
    }
    nt_place place = place_of(b, b->event.start_mark);
    nt_failure_set(b->failure, NT_FAILED_MODEL, &place,
                   "alias '*%s' names no complete '&%s' before it", name, name);
    return NULL;
}

static const char *event_anchor(const yaml_event_t *event) {
    if (event->type == YAML_SCALAR_EVENT)
        return (const char *)event->data.scalar.anchor;
    return (const char *)(event->type == YAML_MAPPING_START_EVENT
                              ? event->data.mapping_start.anchor
                              : event->data.sequence_start.anchor);
}

static bool enter_anchor(builder *b, const char *name, nt_tree *tree) {
    if (!nt_reserve(&b->anchors, &b->anchor_capacity, (size_t)b->anchor_names.count + 1,
                    sizeof(nt_tree *)))
        return nt_fail_memory(b->failure);
    uint32_t number = nt_names_add(&b->anchor_names, name, strlen(name));
    if (number == NT_NO_NAME)
        return nt_fail_memory(b->failure);
    b->anchors[number] = tree;
    return true;
}

/* Builds the node that starts at the current event. */
static const nt_tree *build(builder *b, int depth) {
    if (b->event.type == YAML_ALIAS_EVENT)
        return follow_alias(b);
    const char *named = event_anchor(&b->event);
    const char *anchor = named ? nt_pool_text(b->pool, named, strlen(named)) : NULL;
    nt_tree *tree = nt_pool_take(b->pool, 1, sizeof *tree);
    if (!tree || (named && !anchor)) {
        (void)nt_fail_memory(b->failure);
        return NULL;
    }
    *tree = (nt_tree){.place = place_of(b, b->event.start_mark), .weight = 1};
    bool built = count_nodes(b, 1) &&
                 (b->event.type == YAML_SCALAR_EVENT ? fill_scalar(b, tree)
                                                     : fill_collection(b, tree, depth)) &&
                 (!anchor || enter_anchor(b, anchor, tree));
    return built ? tree : NULL;
}

/* Passes the end of a document or the start of the stream, and says whether a document follows. */
static bool next_document(builder *b, bool *follows) {
    for (int event = 0; event < 2; ++event) {
        if (!advance(b))
            return false;
    }
    *follows = b->event.type == YAML_DOCUMENT_START_EVENT;
    return true;
}

static const nt_tree *build_document(builder *b) {
    bool follows = false;
    if (!next_document(b, &follows) || !(follows || fail_event(b, "there is nothing here")) ||
        !advance(b))
        return NULL;
    const nt_tree *root = build(b, 0);
    if (!root || !next_document(b, &follows) ||
        (follows && !fail_event(b, "a second document starts here; a model is just one")))
        return NULL;
    return root;
}

const nt_tree *nt_tree_parse(const char *text, size_t length, const char *file, bool positions,
                             nt_pool *pool, nt_failure *failure) {
    builder b = {.text = text,
                 .length = length,
                 .file = file,
                 .positions = positions,
                 .pool = pool,
                 .failure = failure};
    if (!yaml_parser_initialize(&b.parser)) {
        (void)nt_fail_memory(failure);
        return NULL;
    }
    yaml_parser_set_input_string(&b.parser, (const unsigned char *)text, length);
    const nt_tree *root = build_document(&b);
    yaml_event_delete(&b.event);
    yaml_parser_delete(&b.parser);
    nt_names_release(&b.anchor_names);
    free(b.anchors);
    return root;
}

const nt_tree *nt_tree_get(const nt_tree *map, const char *key) {
    for (size_t i = 0; map->kind == NT_TREE_MAP && i < map->count; ++i) {
        if (strcmp(map->keys[i]->text, key) == 0)
            return map->items[i];
    }
    return NULL;
}

bool nt_tree_is_null(const nt_tree *tree) {
    static const char *const spellings[] = {"null", "Null", "NULL", "~", ""};
    for (size_t i = 0; tree->text && !tree->quoted && i < NT_COUNT(spellings); ++i) {
        if (strcmp(tree->text, spellings[i]) == 0)
            return true;
    }
    return false;
}

const char *nt_tree_kind_name(const nt_tree *tree) {
    return tree->kind == NT_TREE_LIST  ? "a list"
           : tree->kind == NT_TREE_MAP ? "a mapping"
                                       : "a single value";
}
