/* `neurotick schema`: writes a JSON Schema of models from the key tables, for editors. It has keys,
 * types and ranges. What depends on several keys is left to `neurotick check`. */
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "graphs/registry/registry.h"
#include "runtime/config/model_file.h"
#include "runtime/config/nodes.h"
#include "runtime/formats/json.h"
#include "tools/neurotick/command.h"

#define DURATION "^(0|[0-9.eE+/ -]+(ns|us|\xc2\xb5s|\xce\xbcs|ms|s|min|h|k?[Hh]z|ticks?))$"

static json_t *describe_record(const nt_key_table *table);
static void add_keys(const nt_key_table *table, json_t *properties, json_t *required);

static json_t *bound(double value) {
    return value == floor(value) && fabs(value) <= 0x1p53 ? json_integer((json_int_t)value)
                                                          : json_real(value);
}

static json_t *describe_number(const nt_key *key) {
    json_t *number = json_pack("{ss}", "type", key->type == NT_KEY_INTEGER ? "integer" : "number");
    if (key->min == 0 && key->max == 0)
        return number;
    json_object_set_new(number, key->flags & NT_KEY_ABOVE_MIN ? "exclusiveMinimum" : "minimum",
                        bound(key->min));
    if (key->max < FLT_MAX)
        json_object_set_new(number, "maximum", bound(key->max));
    return number;
}

static json_t *describe_node(void) {
    json_t *names = json_array();
    json_t *cases = json_array();
    for (const nt_op *const *op = nt_ops; *op; ++op) {
        json_t *keys = describe_record(&(*op)->keys);
        add_keys(&nt_node_keys, json_object_get(keys, "properties"), NULL);
        json_object_set_new(json_object_get(keys, "properties"), "op",
                            json_pack("{ss}", "description", (*op)->help));
        json_array_append_new(names, json_string((*op)->name));
        json_array_append_new(cases,
                              json_pack("{s{s{s{ss}}s[s]}so}", "if", "properties", "op", "const",
                                        (*op)->name, "required", "op", "then", keys));
    }
    return json_pack("{sss[s]s{s{so}}so}", "type", "object", "required", "op", "properties", "op",
                     "enum", names, "allOf", cases);
}

static json_t *describe_tree(const nt_key *key) {
    if (strcmp(key->name, "nodes") == 0)
        return describe_node();
    if (key->flags & NT_KEY_SECTION)
        return describe_record(&nt_stream_keys);
    return json_pack("{s[ss]}", "type", "object", "array");
}

static json_t *describe_choice(const nt_key *key) {
    json_t *choices = json_array();
    for (const char *const *choice = key->choices; *choice; ++choice)
        json_array_append_new(choices, json_string(*choice));
    return json_pack("{so}", "enum", choices);
}

/* YAML readers take some names for numbers or booleans. */
static json_t *describe_item(const nt_key *key) {
    switch (key->type) {
    case NT_KEY_INTEGER:
    case NT_KEY_NUMBER:
        return describe_number(key);
    case NT_KEY_FLAG:
        return json_pack("{s[bbssss]}", "enum", true, false, "yes", "no", "on", "off");
    case NT_KEY_DURATION:
    case NT_KEY_TICKS:
        return json_pack("{s[ss]sssi}", "type", "string", "integer", "pattern", DURATION, "maximum",
                         0);
    case NT_KEY_CHOICE:
        return describe_choice(key);
    case NT_KEY_RECORD:
        return describe_record(key->table);
    case NT_KEY_TREE:
        return describe_tree(key);
    default:
        return json_pack("{s[sss]}", "type", "string", "number", "boolean");
    }
}

static json_t *or_null(json_t *schema) {
    return json_pack("{s{ss}so}", "if", "type", "null", "else", schema);
}

static json_t *one_or_list(json_t *item) {
    return json_pack("{s{ss}s{sO}so}", "if", "type", "array", "then", "items", item, "else", item);
}

static json_t *describe_value(const nt_key *key) {
    json_t *item = describe_item(key);
    if (key->flags & NT_KEY_NAMED && key->flags & NT_KEY_LIST)
        return json_pack("{s[{sssO}{sssO}o]}", "anyOf", "type", "object", "additionalProperties",
                         item, "type", "array", "items", item, item);
    if (key->flags & NT_KEY_NAMED)
        return json_pack("{ssso}", "type", "object", "additionalProperties", or_null(item));
    return key->flags & NT_KEY_LIST ? one_or_list(item) : item;
}

static void add_keys(const nt_key_table *table, json_t *properties, json_t *required) {
    for (const nt_key *key = table->keys; key < table->keys + table->count; ++key) {
        if (key->type == NT_KEY_CONNECTOME) {
            add_keys(&nt_connectome_keys, properties, required);
            continue;
        }
        json_t *value =
            key->flags & NT_KEY_REQUIRED ? describe_value(key) : or_null(describe_value(key));
        json_object_set_new(value, "description",
                            json_sprintf("%s%s%s", key->help, key->default_text ? " Default: " : "",
                                         key->default_text ? key->default_text : ""));
        json_object_set_new(properties, key->name, value);
        if (key->flags & NT_KEY_REQUIRED)
            json_array_append_new(required, json_string(key->name));
    }
}

static json_t *describe_record(const nt_key_table *table) {
    json_t *properties = json_object();
    json_t *required = json_array();
    add_keys(table, properties, required);
    json_t *record = json_pack("{sssososb}", "type", "object", "properties", properties, "required",
                               required, "additionalProperties", false);
    if (table->templates)
        json_object_set_new(record, "patternProperties", json_pack("{sb}", "^x-", true));
    return !table->short_form ? record
                              : json_pack("{s{ss}soso}", "if", "type", "object", "then", record,
                                          "else", describe_value(table->keys));
}

int command_schema(const request *r) {
    (void)r;
    json_t *schema = json_pack("{ssss}", "$schema", "http://json-schema.org/draft-07/schema#",
                               "title", "A neurotick model");
    json_object_update_new(schema, describe_record(&nt_model_keys));
    for (const nt_op *const *op = nt_learners; *op; ++op) {
        json_t *section = or_null(one_or_list(describe_record(&(*op)->keys)));
        json_object_set_new(section, "description", json_string((*op)->help));
        json_object_set_new(json_object_get(schema, "properties"), (*op)->name, section);
    }
    char *text = nt_json_finish(schema, true);
    if (!text)
        return report_failure("out of memory");
    puts(text);
    free(text);
    return EXIT_DONE;
}
